import json
import shutil

import pytest

from barncount import Counter
from barncount.common.errors import ModelError
from barncount.inference.repository import find_model
from tests.starters import PIG


@pytest.fixture
def repository(tmp_path, monkeypatch):
    monkeypatch.setenv("BARNCOUNT_MODEL_REPOSITORY", str(tmp_path))
    record = json.loads((find_model(None, "pig").folder / "model.json").read_text())
    for version in (2, 10):
        (tmp_path / f"north-v{version}").mkdir()
        named = record | {"name": "north", "version": version}
        (tmp_path / f"north-v{version}/model.json").write_text(json.dumps(named))
    (tmp_path / "north-v11/1").mkdir(parents=True)
    return tmp_path


@pytest.mark.parametrize(
    ("reference", "label"), [(None, PIG), ("north", "north:10"), ("north:2", "north:2")]
)
def test_a_bare_name_is_its_newest_complete_version(repository, reference, label):
    assert find_model(reference, "pig").record.label == label


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ("north:11", "found: .*north:10"),
        ("../north", "not NAME or NAME:VERSION"),
        ("chicken", "counts chickens"),
    ],
)
def test_a_wrong_reference_is_explained(repository, reference, message):
    with pytest.raises(ModelError, match=message):
        find_model(reference, "pig")


def test_a_users_model_keeps_a_label_that_a_starter_also_has(repository, caplog):
    starter = find_model(None, "pig")
    own = shutil.copytree(repository / "north-v2", repository / starter.folder.name)
    shutil.copy(starter.folder / "model.json", own)
    assert find_model(None, "pig").folder == own
    assert f"The starter is {PIG.replace(':', '-starter:')}" in caplog.text
    assert find_model("pig-starter", "pig").folder == starter.folder


def test_a_damaged_model_is_named(repository):
    (repository / "north-v2/model.json").write_text("{")
    with pytest.raises(ModelError, match=r"north-v2/model\.json is damaged"):
        Counter("pig", model="north:2")
    shutil.copytree(repository / "north-v11/1", repository / "north-v10/1")
    (repository / "north-v10/1/model.onnx").write_bytes(b"\0" * 99)
    with pytest.raises(ModelError, match=r"model\.onnx can't be loaded"):
        Counter("pig", model="north")


@pytest.mark.parametrize("species", ["pig", "chicken"])
def test_a_starter_is_whole_small_and_credits_its_data(species):
    model = find_model(None, species)
    files = {str(f.relative_to(model.folder)): f.stat().st_size for f in model.folder.rglob("*.*")}
    assert set(files) - {"1/model.int8.onnx"} == {
        "1/model.onnx",
        "config.pbtxt",
        "model.json",
        "README.md",
        "weights.safetensors",
    }
    assert sum(files.values()) < 20e6
    card = (model.folder / "README.md").read_text()
    assert all(source.credit and source.credit in card for source in model.record.data)
