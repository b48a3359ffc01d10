import json

import pytest

from tests.miscounting import flock, write_miscounter

ADAPT = ["adapt", "farm", "--species", "chicken", "--name", "north"]


@pytest.fixture
def farm(tmp_path):
    (tmp_path / "farm").mkdir()
    for number in range(5):
        (tmp_path / f"farm/{number}.jpg").write_bytes(flock(number % 4)[0])
    return tmp_path / "farm"


def test_a_model_is_mended_by_unlabelled_pictures(barncount, farm, tmp_path):
    write_miscounter(tmp_path / "models")
    (farm / "cut.mp4").write_bytes(b"the recorder lost its power")
    done = barncount(*ADAPT, "--from", "miscounter", "--set", "steps=2", "--set", "batch=2")
    assert "Chose 4 of 5 pictures" in done.stderr
    assert "Can't read farm/cut.mp4" in done.stderr
    assert "On the 1 set aside" in done.stdout
    assert "its limit of 2 steps" in done.stdout
    assert "too few to tell" in done.stdout
    assert "Mixed in 50% of miscounter:1" in done.stderr
    before, after = (
        barncount.count(farm / "0.jpg", "--model", model, species="chicken")[0]["count"]
        for model in ("miscounter", "north")
    )
    assert abs(after - 6) <= 1 < before - 6
    record = json.loads((tmp_path / "models/north-v1/model.json").read_text())
    assert record["data"][0]["credit"].startswith("Model-labelled, by chicken-thorough")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["fram"], "there is no file or folder fram"),
        (["--limit", 3], "adapting needs 4 pictures"),
        (["--name", "chicken"], "is a starter model's"),
        (["--from", "pig"], "counts pigs"),
    ],
)
def test_a_slip_is_refused_before_any_training(barncount, farm, tmp_path, options, message):
    assert message in barncount(*ADAPT, *options, status=2).stderr
    assert not (tmp_path / "models").exists()
