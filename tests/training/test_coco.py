import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from barncount.errors import DatasetError
from barncount_training.datasets.coco import find_labels, read_coco
from barncount_training.datasets.corpus import split


@pytest.fixture
def coco(photo):
    return {
        "categories": [{"id": 0, "name": "feeder"}, {"id": 5, "name": "Pigs"}],
        "images": [
            {"id": 1, "file_name": "pen.jpg", "width": 640, "height": 384},
            {"id": 2, "file_name": ".\\pen.jpg"},
        ],
        "annotations": [
            {"image_id": 1, "category_id": 5, "bbox": [10, 20, 30.5, 40], "segmentation": []},
            {"image_id": "1", "category_id": 5, "bbox": [650, 50, -50, -20]},
            {"image_id": 2, "category_id": 0, "bbox": [1, 1, 9, 9]},
        ],
    }


def read(folder, coco, encoding="utf-8"):
    (folder / "labels.json").write_text(json.dumps(coco, indent=1), encoding, newline="\r\n")
    return read_coco(folder / "labels.json", "pig")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_categories_map_by_name_and_no_labels_means_no_animals(tmp_path, coco, encoding):
    labelled, empty = read(tmp_path, coco, encoding)
    assert labelled.boxes.tolist() == [[10, 20, 40.5, 60], [600, 30, 640, 50]]
    assert empty.boxes.shape == (0, 4)


@pytest.mark.parametrize(
    ("section", "change", "message"),
    [
        ("categories", {"name": "cow"}, r"no category is named pig \(found: feeder, cow"),
        ("images", {"id": 1}, "several images have the id 1"),
        ("images", {"file_name": "gone.jpg"}, "gone.jpg: No such file"),
        ("images", {"width": 384, "height": 640}, "640 x 384 upright"),
        ("annotations", {"image_id": 9}, "unknown image 9"),
        ("annotations", {"category_id": 9}, "unknown category 9"),
        ("annotations", {"bbox": [1, 2, 3]}, r"annotations\[1\].bbox"),
        ("annotations", {"bbox": [700, 2, 3, 4]}, "no area"),
        ("annotations", {"iscrowd": 1}, "crowd"),
    ],
)
def test_a_fault_in_the_labels_is_named(tmp_path, coco, section, change, message):
    coco[section][1] |= change
    with pytest.raises(DatasetError, match=message):
        read(tmp_path, coco)


def test_a_folder_yields_its_split_and_never_trains_on_val(tmp_path):
    (tmp_path / "valid").mkdir()
    (tmp_path / "valid/_annotations.coco.json").touch()
    assert find_labels(tmp_path, "val").parent.name == "valid"
    with pytest.raises(DatasetError, match="found: valid/"):
        find_labels(tmp_path, "train")
    (tmp_path / "labels.json").touch()
    assert find_labels(tmp_path, "train").name == "labels.json"


@given(st.integers(2, 500), st.floats(0.01, 0.5))
def test_a_split_loses_nothing_and_leaves_something_on_each_side(number, share):
    training, aside = split(list(range(number)), share)
    assert sorted(training + aside) == list(range(number))
    assert training
    assert 0.7 * number * share - 1 <= len(aside) <= np.ceil(number * share)
    assert aside
