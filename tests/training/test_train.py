import json
import shutil
import time

import numpy as np
import pytest

from barncount.common.errors import BarncountError
from barncount.vision.boxes import match
from barncount_training.plan import make_plan
from tests import scenes
from tests.conftest import ROOT
from tests.starters import PIG

VAL_CLIPS = ("pigs-crowded", "broilers-house", "broilers-two-pens")


def test_a_killed_run_resumes_and_its_model_counts(barncount, tmp_path, photo):
    scenes.write_coco(tmp_path / "set", "pig")
    (tmp_path / "quick.toml").write_text("batch = 4\ncrop = 192\nsteps = 20\n")
    command = ["train", "set", "--species", "pig", "--name", "north", "--from", "pig"]
    command += ["--recipe", "quick.toml"]
    with barncount.start(*command) as process:
        while not list(tmp_path.glob("models/.runs/*.pt")):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.05)
        process.kill()
    assert (
        "no model 'north'"
        in barncount("count", photo, "--species=pig", "--model=north", status=2).stderr
    )

    done = barncount(*command)
    assert "Resuming at step" in done.stderr
    assert done.stdout.startswith("north:1 is in models/north-v1")
    assert not list(tmp_path.glob("models/.runs/*.pt"))
    (row,) = barncount.count(photo, "--model", "north")
    assert (row["model"], row["count"]) == ("north:1", 6)

    card = (tmp_path / "models/north-v1/README.md").read_text()
    assert f"trained from {PIG}" in card
    assert "(80 crops)" in card
    assert "National Taiwan University" in card
    assert bytes(ROOT) not in (tmp_path / "models/north-v1/1/model.onnx").read_bytes()


def test_a_run_from_imagenet_adds_a_version(barncount, tmp_path):
    labels = scenes.write_coco(tmp_path / "set", "chicken")
    (tmp_path / "models/south-v4").mkdir(parents=True)
    (tmp_path / "models/south-v4/model.json").touch()
    barncount("train", labels, "--species", "chicken", "--name", "south", "--minutes", 0.02)
    done = barncount("evaluate", labels, "--species=chicken", "--model=south", "--format=json")
    figures = json.loads(done.stdout)
    assert (figures["model"], figures["pictures"], figures["animals"]) == ("south:5", 6, 30)


def test_a_thorough_model_is_trained_and_then_teaches_a_fast_one(barncount, tmp_path, photo):
    scenes.write_coco(tmp_path / "set", "pig")
    quick = ["--species=pig", "--set=steps=2", "--set=batch=2", "--set=crop=128"]
    barncount("train", "set", "--name=slow", "--from=pig-thorough", *quick)
    assert barncount.count(photo, "--model=slow")[0]["count"] == pytest.approx(6, abs=1)

    (tmp_path / "taught.toml").write_text("""
        teacher = "slow"
        sources = [{labels = "set"}, {labels = "*.jpg", role = "unlabelled"}]
    """)
    barncount("train", ".", "--name=fast", "--from=pig", "--recipe=taught.toml", *quick)
    assert "| *.jpg | unlabelled | 1 |" in (tmp_path / "models/fast-v1/README.md").read_text()
    (labels,) = tmp_path.glob("models/.runs/slow-*/*.npz")
    assert match(np.load(labels)["sure"], scenes.pen()[1]).sum() == 6


def test_a_papers_network_trains_from_a_zip_and_joins_an_ensemble(barncount, tmp_path, photo):
    scenes.write_coco(tmp_path / "set", "pig")
    shutil.make_archive(tmp_path / "set", "zip", tmp_path / "set")
    command = ["train", "set.zip", "--species=pig", "--name=tiny", "--arch=yolov7-tiny"]
    recipe = ROOT / "recipes/two-cores-yolo.toml"
    barncount(*command, "--recipe", recipe, "--set=steps=3", "--set=network.width=0.1")
    (row,) = barncount.count(photo, "--ensemble", "tiny", "--tta")
    assert row["model"] == f"{PIG}+tiny:1"
    assert "dims: [-1, -1, 32]" in (tmp_path / "models/tiny-v1/config.pbtxt").read_text()

    again = make_plan(
        tmp_path / "set", "pig", "tiny", parent="tiny", repository=tmp_path / "models"
    )
    assert (again.design.width, again.recipe.frame.size) == (0.1, 320)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "pig"}, "a starter model's"),
        ({"name": "pig-thorough"}, "a starter model's"),
        ({"name": "chicken-thorough", "recipe_lines": ["starter = true"]}, "a starter model's"),
        ({"name": "../north"}, "no model name"),
        ({"minutes": 0}, "above 0"),
        ({"parent": "chicken"}, "counts chickens"),
        ({"parent": "pig", "architecture": "other"}, "is a mobilenet-detector"),
        ({"recipe_file": "minuets = 3"}, "unknown field `minuets`"),
        ({"recipe_file": "crop = 100"}, "multiple of 32"),
        ({"recipe_lines": ["network.eca = true"]}, "unknown field `eca`"),
        ({"architecture": "dfccnet"}, "no pig architecture"),
        ({"pictures": 1}, "two or more"),
    ],
)
def test_a_bad_request_is_refused_before_training(tmp_path, options, message):
    options = {"name": "north", **options}
    labels = scenes.write_coco(tmp_path, "pig", options.pop("pictures", 2))
    if "recipe_file" in options:
        (tmp_path / "recipe.toml").write_text(options["recipe_file"])
        options["recipe_file"] = tmp_path / "recipe.toml"
    with pytest.raises(BarncountError, match=message):
        make_plan(labels, "pig", **options)


def test_a_starters_recipe_may_use_the_thorough_name(tmp_path):
    labels = scenes.write_coco(tmp_path, "pig", 2)
    plan = make_plan(labels, "pig", "pig-thorough", recipe_lines=["starter = true"])
    assert plan.name == "pig-thorough"


def test_a_recipes_own_boxes_leave_crowds_unlabelled_and_need_no_teacher(tmp_path, photo):
    for name in "abcd":
        (tmp_path / f"{name}.jpg").write_bytes(photo.read_bytes())
    bird, boxes = {"animals": [[1, 2, 30, 40]]}, tmp_path / "boxes.json"
    crowded = bird | {"crowds": [[50, 0, 90, 40]]}
    boxes.write_text(json.dumps({"a.jpg": bird, "b.jpg": crowded, "c.jpg": bird}))
    sources = f'[{{labels=".", boxes="{boxes}"}}, {{labels="?.jpg", role="unlabelled"}}]'
    lines = [f"sources = {sources}", 'teacher = "chicken-thorough"']
    labelled, rest = make_plan(tmp_path, "chicken", "north", recipe_lines=lines).corpus
    assert [(e.path.name, e.ignored) for e in labelled.set_aside] == [("a.jpg", None)]
    assert labelled.training[0].ignored.tolist() == crowded["crowds"]
    assert rest.unlabelled == (tmp_path / "d.jpg",)
    (tmp_path / "d.jpg").unlink()
    with pytest.raises(BarncountError, match="the teacher has none to label"):
        make_plan(tmp_path, "chicken", "north", recipe_lines=lines)


def test_other_labels_do_not_resume_a_run(tmp_path):
    three, four = (scenes.write_coco(tmp_path / str(n), "pig", n) for n in (3, 4))
    checkpoint = make_plan(three, "pig", "north", minutes=1).checkpoint
    assert make_plan(three, "pig", "north", minutes=9).checkpoint == checkpoint
    assert make_plan(four, "pig", "north", minutes=1).checkpoint != checkpoint


@pytest.mark.parametrize("name", ["pig", "chicken", "pig-thorough", "chicken-thorough"])
def test_a_starters_recipe_sees_no_val_picture(data, name, monkeypatch):
    monkeypatch.chdir(ROOT)
    species = name.removesuffix("-thorough")
    plan = make_plan(data, species, name, recipe_file=ROOT / f"recipes/{name}.toml")
    used = {example.path for part in plan.corpus for example in part.training + part.set_aside}
    used.update(file for part in plan.corpus for file in part.unlabelled)
    val = {
        labels.parent / image["file_name"]
        for labels in data.glob("*/*/val*.json")
        for image in json.loads(labels.read_text())["images"]
    }
    val.update(data.glob("no-animals/val*/*"))
    # These clips hold frames of the val sets.
    val.update(data / f"clips/{clip}.mp4" for clip in VAL_CLIPS)
    assert used
    assert val
    assert not used & val
