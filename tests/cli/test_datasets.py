import json
import shutil

import cv2
import numpy as np
import pytest
from PIL import Image

from tests import labels, scenes


def test_check_reports_counts_rejected_rows_and_twins(barncount, tmp_path):
    labels.yolo(tmp_path / "set")
    report = json.loads(barncount("dataset", "check", "set", "--format=json").stdout)
    assert report["splits"]["train"] == {
        "pictures": 2,
        "without_animals": 1,
        "animals": 2,
        "fewest": 0,
        "most": 2,
    }
    assert (report["classes"], report["near_duplicates"]) == ({"pig": 3}, [])

    twin = Image.open(tmp_path / "set/one/images/a.jpg").resize((400, 200))
    twin.point(lambda level: level * 0.8).save(tmp_path / "set/two/images/c.jpg", quality=60)
    (tmp_path / "set/two/labels/a.txt").write_text("\n1 2 3")
    shutil.make_archive(tmp_path / "set", "zip", tmp_path / "set")
    text = barncount("dataset", "check", "set.zip", "--species=pig", status=1).stdout
    assert "two/labels/a.txt:2: " in text
    assert "two/images/c.jpg (val) is like one/images/a.jpg (train)" in text


@pytest.mark.parametrize("species", ["pig", "chicken"])
def test_sample_keeps_sharp_different_frames_and_no_correction_is_lost(
    barncount, tmp_path, species
):
    two, three, four = (scenes.pen(species, columns)[0] for columns in (2, 3, 4))
    frames = [two, two, cv2.GaussianBlur(four, (0, 0), 3), three, three, scenes.lights_off(two)]
    scenes.write_video(tmp_path / "pen.mp4", frames, rate=1)
    command = ["dataset", "sample", "pen.mp4", "--species", species, "--out", "set", "--every", 1]
    said = barncount(*command).stdout
    assert "Wrote 2 of 6 frames" in said
    assert "2 blurred or unusable, 2 alike" in said
    report = json.loads(barncount("dataset", "check", "set", "--format=json").stdout)
    assert (report["format"], report["classes"]) == ("labelme", {species: 10})

    corrected = next(tmp_path.glob("set/*.json"))
    corrected.write_text("mine")
    assert "2 already there" in barncount(*command).stdout
    assert corrected.read_text() == "mine"


def test_evaluate_splits_its_figures_and_writes_a_page(barncount, tmp_path):
    file = scenes.write_coco(tmp_path / "set", "pig", 2, "val.json")
    coco = json.loads(file.read_text())
    coco["images"][0] |= {"lighting": "<b>dusk", "file_name": "<i>.jpg"}
    (tmp_path / "set/0.jpg").rename(tmp_path / "set/<i>.jpg")
    del coco["annotations"][0]
    file.write_text(json.dumps(coco))
    command = ["evaluate", "set", "--species=pig", "--tta", "--report=out/report.html"]
    figures = json.loads(barncount(*command, "--format=json").stdout)
    assert (figures["precision"], figures["recall"], figures["mae"]) == (0.9, 1, 0.5)
    assert figures["groups"]["lighting"]["<b>dusk"]["nae"] == 0.3333
    assert figures["parameters"] > 1e6
    assert figures["frames_per_second"] > 0
    page = (tmp_path / "out/report.html").read_text()
    assert (page.count("<circle"), page.count("<img")) == (2, 1)
    assert "&lt;i&gt;.jpg: 4 counted, 3 labelled" in page
    assert "<b>" not in page
    assert "<i>" not in page
    assert "occlusion: slight" in barncount("evaluate", file, "--species=pig").stdout


def test_a_heat_map_is_red_on_the_animals_and_blue_on_the_floor(barncount, tmp_path, photo):
    assert "--save" in barncount("count", photo, "--species=pig", "--heat-map", status=2).stderr
    barncount.count(photo, "--save", "out", "--heat-map")
    saved = np.asarray(Image.open(tmp_path / "out/pen.counted.jpg").resize((640, 384)), int)
    warmth = (saved - scenes.pen()[0] / 2) @ (1, 0, -1)
    for x1, y1, x2, y2 in scenes.pen()[1].astype(int):
        assert warmth[(y1 + y2) // 2, (x1 + x2) // 2] > 40
    assert np.median(warmth) < 0
