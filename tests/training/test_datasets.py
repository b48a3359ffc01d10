import json
import shutil
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from barncount.common.archive import ZipLimits, unpack, unpacked
from barncount.common.errors import DatasetError
from barncount_training.datasets.classes import choose_classes
from barncount_training.datasets.corpus import Part, split
from barncount_training.datasets.dataset import Reading, inspect_dataset, read_dataset
from barncount_training.datasets.exemplars import find_exemplars
from tests import labels
from tests.labels import BOXES, WRITERS, shape


def read(path, species="pig", **answers):
    return read_dataset(path, species, Reading(**answers))


def boxes_of(dataset):
    return {
        split: {e.path.stem[0].lower(): e.boxes.astype(float).round(3).tolist() for e in examples}
        for split, examples in dataset.splits.items()
    }


@pytest.mark.parametrize("format_", WRITERS)
def test_windows_habits_and_letter_case_change_nothing(tmp_path, format_):
    WRITERS[format_](tmp_path / "clean")
    for path in (tmp_path / "clean").rglob("*.*"):
        content = path.read_bytes()
        if path.suffix != ".jpg":
            content = content.replace(b"pig", b"PIG").replace(b"\n", b"\r\n\r\n")
            content = b"\xef\xbb\xbf\r\n" + content
        target = tmp_path / "saved" / str(path.relative_to(tmp_path / "clean")).upper()
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content)
        target.with_name(f"._{target.name}").write_bytes(b"\0\5\x16\7")
    archive = shutil.make_archive(tmp_path / "set", "zip", tmp_path, "saved")
    with unpacked(tmp_path / archive) as folder:
        for dataset in map(read, (tmp_path / "clean", tmp_path / "saved", folder)):
            assert (dataset.format, boxes_of(dataset)) == (format_, BOXES)
    assert not folder.exists()


_box = st.tuples(
    *(st.integers(low, high) for low, high in ((0, 99), (0, 49), (100, 200), (50, 100)))
)


@given(st.sampled_from(list(WRITERS)), st.lists(_box.map(list), max_size=4))
def test_any_boxes_come_back_as_written(tmp_path_factory, format_, boxes):
    WRITERS[format_](root := tmp_path_factory.mktemp("set"), {"train": {"a": boxes}})
    assert boxes_of(read(root)) == {"train": {"a": boxes}}


@given(
    st.sampled_from(list(WRITERS)), st.integers(0, 999), st.text('0-.,<>[{}]"e \n\0', max_size=3)
)
def test_a_damaged_file_is_read_or_refused_but_never_crashes(tmp_path_factory, format_, at, text):
    WRITERS[format_](root := tmp_path_factory.mktemp("set"))
    files = sorted(path for path in root.rglob("*.*") if path.suffix != ".jpg")
    file = files[at % len(files)]
    content = file.read_text()
    file.write_text(content[: at % len(content)] + text + content[at % len(content) + 1 :])
    try:
        dataset = inspect_dataset(root, "pig", Reading())
    except DatasetError:
        return
    for example in (example for examples in dataset.splits.values() for example in examples):
        assert (example.boxes[:, 2:] > example.boxes[:, :2]).all()


@pytest.mark.parametrize(
    ("export", "species", "expected"),
    [
        ("roboflow-yolo", "pig", {"train": 3, "val": 3}),
        ("labelimg-voc", "chicken", {"unsplit": 1}),
    ],
)
def test_real_exports_load_as_they_are(data, export, species, expected):
    folder = data / "exports" / export
    dataset = read(folder, species)
    assert {split: len(examples) for split, examples in dataset.splits.items()} == expected
    rows = [line for txt in folder.glob("*/labels/*") for line in txt.read_text().splitlines()]
    assert sum(len(e.boxes) for s in dataset.splits.values() for e in s) == (len(rows) or 158)


def test_yolo_polygons_load_and_each_bad_row_is_placed(tmp_path):
    labels.yolo(tmp_path)
    rows = [
        "1 .1 .2 .5 .2 .3 .6",
        "",
        "1 0,5 0,5 0,1 0,1",
        "7 .5 .5 .1 .1",
        "1 50 50 9 9",
        "1 .5 .5",
    ]
    (tmp_path / "two/labels/a.txt").write_text("\n".join([*rows, "1 .5 .5 0 .1"]))
    places = [row.split(": ")[0] for row in inspect_dataset(tmp_path, "pig", Reading()).rejected]
    assert places == [f"two/labels/a.txt:{line}" for line in (3, 4, 5, 6, 7)]
    with pytest.raises(DatasetError, match=r"a.txt:3: .* \(5 rejected"):
        read(tmp_path)
    assert boxes_of(read(tmp_path, skip_rejected=True)) == {"train": BOXES["train"]}

    (tmp_path / "two/labels/a.txt").write_text(rows[0])
    (example,) = read(tmp_path / "data.yaml").splits["val"]
    assert example.boxes.tolist() == [[20, 20, 100, 60]]
    assert example.outlines[0].tolist() == [[20, 20], [100, 20], [60, 60]]


@pytest.mark.parametrize(
    ("section", "change", "message"),
    [
        ("images", {"id": "b"}, "several images have the id b"),
        ("images", {"file_name": "gone.jpg"}, "gone.jpg is not in the dataset"),
        ("images", {"file_name": "../../outside.jpg"}, "outside.jpg is not in the dataset"),
        ("images", {"width": 100, "height": 200}, "200 x 100 upright"),
        ("annotations", {"image_id": 9}, "unknown image 9"),
        ("annotations", {"category_id": 9}, "unknown category 9"),
        ("annotations", {"bbox": [1, 2, 3]}, r"annotations\[0\]: .*bbox"),
        ("annotations", {"bbox": [700, 2, 3, 4]}, "no area"),
        ("annotations", {"iscrowd": 1}, "crowd"),
    ],
)
def test_a_fault_in_coco_labels_is_named(tmp_path, section, change, message):
    labels.coco(tmp_path / "set")
    labels.picture(tmp_path / "outside.jpg")
    file = tmp_path / "set/annotations/instances_train2017.json"
    content = json.loads(file.read_text())
    content[section][0] |= change
    file.write_text(json.dumps(content))
    with pytest.raises(DatasetError, match=message):
        read(tmp_path / "set")


@pytest.mark.parametrize(
    ("corner", "is_upright"), [([180, 90], True), ([90, 180], False), ([90, 90], False)]
)
def test_a_turned_photo_with_its_stored_size_needs_upright_labels(tmp_path, corner, is_upright):
    exif = Image.Exif()
    exif[0x0112] = 8
    Image.new("RGB", (100, 200)).save(tmp_path / "a.jpg", exif=exif)
    shapes = [shape("rectangle", [[5, 5], corner])]
    content = {"shapes": shapes, "imageWidth": 100, "imageHeight": 200}
    labels.write(tmp_path / "a.json", json.dumps(content))
    dataset = inspect_dataset(tmp_path, "pig", Reading())
    assert boxes_of(dataset) == ({"unsplit": {"a": [[5, 5, *corner]]}} if is_upright else {})
    assert len(dataset.rejected) == (not is_upright)


def test_a_mask_from_cvat_is_one_animal_and_a_crowd_is_not(tmp_path):
    labels.coco(tmp_path)
    file = tmp_path / "annotations/instances_train2017.json"
    content = json.loads(file.read_text())
    content["annotations"][0] |= {"iscrowd": 1, "segmentation": {"counts": [9], "size": [100, 200]}}
    file.write_text(json.dumps(content))
    with pytest.raises(DatasetError, match="crowd"):
        read(tmp_path)
    content["annotations"][0]["attributes"] = {"occluded": False}
    file.write_text(json.dumps(content))
    assert boxes_of(read(tmp_path)) == BOXES


@pytest.mark.parametrize("row", ["0 .3 .4 .4 .4", "0 .1 .2 .5 .2 .4 .5 .3 .6"])
@pytest.mark.parametrize(
    "endings",
    [("0", "1", "17"), ("1", "", "2.0"), (".9 1", ".8 2", ".7"), (".9 1", ".8 1", ".7 1")],
)
def test_a_yolo_row_may_end_in_a_score_and_a_track_id(tmp_path, row, endings):
    for name, ending in enumerate(endings):
        labels.picture(tmp_path / f"{name}.jpg")
        labels.write(tmp_path / f"{name}.txt", f"{row} {ending}")
    assert boxes_of(read(tmp_path)) == {"unsplit": {name: [[20, 20, 100, 60]] for name in "012"}}


def test_a_yolo_polygon_may_end_on_the_pictures_edge(tmp_path):
    labels.picture(tmp_path / "a.jpg")
    labels.write(tmp_path / "a.txt", "0 .1 .2 .5 .2 .3 1\n" * 3 + "0 .1 .2 .5 .2 .3 .6")
    assert boxes_of(read(tmp_path))["unsplit"]["a"] == [[20, 20, 100, 100]] * 3 + [
        [20, 20, 100, 60]
    ]


@pytest.mark.parametrize(
    ("shapes", "boxes"),
    [
        ('<box @ xtl="20" ytl="40" xbr="80" ybr="60" rotation="90"/>', [[40, 20, 60, 80]]),
        ('<ellipse @ cx="50" cy="50" rx="30" ry="10"/><tag @/>', [[20, 40, 80, 60]]),
        ('<mask @ rle="0, 200" left="5" top="6" width="20" height="10"/>', [[5, 6, 25, 16]]),
        ('<polygon @ points="1,2;9,2;9,8"/>' * 2, [[1, 2, 9, 8]] * 2),
        (
            '<polygon @ points="1,2;9,2;9,8" group_id="4"/>'
            '<polygon @ points="20,2;30,2;30,9" group_id="4"/>',
            [[1, 2, 30, 9]],
        ),
        ('<points @ points="20,20;40,20"/>', [[10, 10, 30, 30], [30, 10, 50, 30]]),
        ('<polyline label="rail" points="0,0;9,9"/>', []),
    ],
)
def test_cvat_shapes_make_their_animals(tmp_path, shapes, boxes):
    labels.picture(tmp_path / "images/a.jpg")
    image = '<image name="a.jpg"><box @ xtl="150" ytl="0" xbr="170" ybr="20"/>{}</image>'
    xml = f"<annotations>{image.format(shapes)}</annotations>".replace("@", 'label="pig"')
    labels.write(tmp_path / "annotations.xml", xml)
    assert boxes_of(read(tmp_path)) == {"unsplit": {"a": [[150, 0, 170, 20], *boxes]}}


def test_a_cvat_track_marks_the_frames_in_which_it_is_inside(tmp_path):
    boxes = ""
    for frame in range(3):
        labels.picture(tmp_path / f"images/frame_{frame:06}.PNG")
        edges = f'xtl="{frame}" ytl="2" xbr="30" ybr="40"'
        boxes += f'<box frame="{frame}" outside="{frame // 2}" {edges}/>'
    xml = f'<annotations><track id="0" label="pig">{boxes}</track></annotations>'
    labels.write(tmp_path / "annotations.xml", xml)
    found = [example.boxes.tolist() for example in read(tmp_path).splits["unsplit"]]
    assert found == [[[0, 2, 30, 40]], [[1, 2, 30, 40]], []]


def test_labelme_shapes_make_one_animal_each(tmp_path):
    shapes = [
        shape("polygon", [[0, 0], [10, 0], [10, 10]], group_id=1),
        shape("polygon", [[20, 0], [30, 0], [30, 30]], group_id=1),
        shape("circle", [[60, 50], [69, 62]], flags={"occluded": True}),
        shape("point", [[61, 49]]),
        shape("point", [[150, 50]]),
        shape("line", [[0, 0], [9, 9]], label="rail"),
    ]
    labels.picture(tmp_path / "a.png")
    labels.write(tmp_path / "a.json", json.dumps({"shapes": shapes, "flags": {"Dark": True}}))
    (example,) = read(tmp_path).examples("unsplit")
    assert example.boxes.tolist() == [[0, 0, 30, 30], [45, 35, 75, 65], [135, 35, 165, 65]]
    assert example.most_occluded().tolist() == [[45, 35, 75, 65]]
    assert (example.has_points, example.conditions) == (True, {"lighting": "dark"})


def test_dense_chicken_brings_its_splits_exemplars_and_occluded_birds(tmp_path):
    for name in ("images/1.jpg", "images/2.jpg"):
        labels.picture(tmp_path / name)
    (tmp_path / "single_chick").mkdir()
    Image.new("RGB", (30, 20), "white").save(tmp_path / "single_chick/1.jpg")
    entry = {"points": [[50, 50], [90, 20]], "boxs": [[[60, 60], [40, 40]]]}
    labels.write(tmp_path / "points.json", json.dumps({"1.jpg": entry, "2.jpg": {"points": []}}))
    labels.write(tmp_path / "splits.json", json.dumps({"train": ["1.jpg"], "test": ["2.jpg"]}))
    dataset = read(tmp_path, "chicken")
    assert boxes_of(dataset) == {
        "train": {"1": [[40, 40, 60, 60], [80, 10, 100, 30]]},
        "test": {"2": []},
    }
    assert dataset.splits["train"][0].most_occluded().tolist() == [[40, 40, 60, 60]]
    (bird,) = find_exemplars([Part(None, dataset.splits["train"], [], dataset.exemplars)], 20, 40)
    assert bird.min() > 250


def test_without_their_own_the_exemplar_is_the_freest_bird_and_the_occluded_the_most_covered(
    tmp_path,
):
    boxes = [[10, 10, 50, 50], [20, 20, 40, 40], [120, 30, 159, 69], [180, 0, 200, 20]]
    labels.voc(tmp_path, {"train": {"a": boxes}})
    (example,) = read(tmp_path).splits["train"]
    assert example.most_occluded().tolist() == [boxes[1]]
    (bird,) = find_exemplars([Part(None, [example], [], [])], 1, 40)
    assert np.array_equal(bird, np.asarray(Image.open(example.path))[30:70, 120:160])


@pytest.mark.parametrize(
    ("used", "asked", "chosen"),
    [
        ({"pig-1", "pig-2", "feeder"}, [], {"pig-1", "pig-2"}),
        ({"0"}, [], {"0"}),
        ({"lying", "standing", "person"}, ["Lying", "standing"], {"lying", "standing"}),
        ({"lying", "standing"}, [], "'lying', 'standing'.*--class"),
        ({"pig", "pig head"}, [], "'pig', 'pig head'.*--class"),
        ({"broiler"}, [], "'broiler'.*--class"),
        ({"pig"}, ["sow"], "no class 'sow'"),
    ],
)
def test_the_animal_is_chosen_by_name_or_asked_for(used, asked, chosen):
    if isinstance(chosen, set):
        assert choose_classes(used, (), "pig", asked) == chosen
    else:
        with pytest.raises(DatasetError, match=chosen):
            choose_classes(used, (), "pig", asked)


def labelled_as(folder, *names):
    shapes = [shape("rectangle", [[0, 0], [30, 30]], label=name) for name in names]
    labels.picture(folder / "a.png")
    labels.write(folder / "a.json", json.dumps({"shapes": shapes}))
    return folder


def test_a_class_typed_in_full_width_letters_is_the_same_class(tmp_path):
    dataset = read(labelled_as(tmp_path, "pig", "\uff50\uff49\uff47", "pipe", "dog"))
    assert (dataset.counted_classes, dataset.classes["pig"]) == ({"pig"}, 2)


@pytest.mark.parametrize("slip", ["pgi", "pigg", "pg", ""])
def test_a_mistyped_class_is_not_taken_for_background(tmp_path, slip):
    with pytest.raises(DatasetError, match=f"'{slip}' may be a slip for 'pig'"):
        read(labelled_as(tmp_path, "pig", slip))
    assert read(tmp_path, classes=["pig", slip]).counted_classes == {"pig", slip}


def test_a_broken_data_yaml_is_named_as_the_cause_of_nameless_classes(tmp_path):
    labels.picture(tmp_path / "a.png")
    labels.write(tmp_path / "a.txt", "0 .5 .5 .2 .2\n1 .2 .2 .1 .1")
    labels.write(tmp_path / "data.yaml", "names:\n\t0: pig\n\t1: person")
    with pytest.raises(DatasetError, match=r"data\.yaml: not YAML.*--class"):
        read(tmp_path)


def test_coco_ids_may_be_written_with_a_point(tmp_path):
    labels.coco(tmp_path)
    clean, file = boxes_of(read(tmp_path)), tmp_path / "annotations/instances_train2017.json"
    file.write_text(json.dumps(json.loads(file.read_text(), parse_int=float)))
    assert boxes_of(read(tmp_path)) == clean


def test_two_formats_in_one_folder_need_a_choice_and_val_is_never_train(tmp_path):
    labels.labelme(tmp_path, {"val": BOXES["val"]})
    labels.write(tmp_path / "val/a.txt", "0 .5 .5 .2 .2")
    with pytest.raises(DatasetError, match="yolo and labelme labels; choose with --labels"):
        read(tmp_path)
    with pytest.raises(DatasetError, match=r"no train split \(found: val\)"):
        read(tmp_path, format="labelme").examples("train", "unsplit")


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"../a.jpg": b""}, "leaves its folder"),
        ({"/a.jpg": b""}, "leaves its folder"),
        ({"set\\..\\..\\a.jpg": b""}, "leaves its folder"),
        ({"a": b"", "b": b"", "c": b""}, "3 files; the limit is 2"),
        ({"a": bytes(1001)}, "1,001 bytes; the limit is 1,000"),
        ({"a": b"", "a/b": b""}, "a file and a folder"),
    ],
)
def test_a_zip_stays_in_its_folder_and_its_limits(tmp_path, members, message):
    with zipfile.ZipFile(tmp_path / "set.zip", "w", zipfile.ZIP_DEFLATED) as zipped:
        for name, content in members.items():
            zipped.writestr(name, content)
    with pytest.raises(DatasetError, match=message):
        unpack(tmp_path / "set.zip", tmp_path / "in/here", ZipLimits(2, 1000))
    assert not list(tmp_path.rglob("*.jpg"))


@given(st.integers(2, 500), st.floats(0.01, 0.5))
def test_a_split_loses_nothing_and_leaves_something_on_each_side(number, share):
    training, aside = split(list(range(number)), share)
    assert sorted(training + aside) == list(range(number))
    assert training
    assert 0.7 * number * share - 1 <= len(aside) <= np.ceil(number * share)
    assert aside
