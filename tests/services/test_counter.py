import pytest

from barncount.counting.counter import FrameCounter
from barncount.herd.times import MINUTE
from barncount.inference.engine import load_model
from barncount.inference.repository import find_model
from barncount.store.frames import FROZEN, Frame
from barncount.store.objects import Folder
from barncount.store.results import Job
from barncount.vision.picture import encode_jpeg
from tests import scenes


@pytest.mark.parametrize(
    ("pixels", "repeated", "expected"),
    [
        pytest.param(scenes.pen()[0], False, (None, FROZEN), id="pigs that never move"),
        pytest.param(scenes.floor(), False, (0, None), id="an empty pen"),
        pytest.param(scenes.floor(), True, (None, FROZEN), id="an empty pen without noise"),
    ],
)
def test_a_picture_that_has_been_still_for_minutes(tmp_path, pixels, repeated, expected):
    model, objects = find_model(None, "pig"), Folder(tmp_path)
    frame = Frame(1, 1, 2 * MINUTE, 0, b"", 0, still_since=0, repeated=repeated)
    objects.put(frame.key, encode_jpeg(pixels))
    counter = FrameCounter(load_model(model.folder), model.record, objects, threads=1)
    outcome = counter.count_frame(Job(frame, []))
    assert (outcome.count, outcome.reason) == expected
