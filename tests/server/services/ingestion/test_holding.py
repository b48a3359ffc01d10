"""Frames that are pulled while the object store is down."""

import re

import pytest

from barncount.vision.picture import encode_jpeg
from tests import scenes
from tests.installations import Up, counted, new_farm
from tests.servers import eventually
from tests.webcam import Webcam

ROOM_FOR = 12


@pytest.fixture(scope="module")
def up(tmp_path_factory):
    megabytes = ROOM_FOR * (len(encode_jpeg(scenes.pen()[0])) + 4096) / 2**20
    settings = {"allowed_networks": "127.0.0.1/32", "pull_buffer_mb": megabytes}
    with Up(tmp_path_factory.mktemp("up"), **settings) as installation:
        yield installation
        assert "Traceback" not in installation.log


@pytest.mark.parametrize("fetched", [5, 30])
def test_they_are_stored_later_and_any_that_had_no_room_show_as_a_gap(up, client, fetched):
    pictures = up.data / "objects/pictures"
    with Webcam() as webcam:
        camera = {"url": webcam.url("open"), "every_seconds": 0.3, "views": [{"pen": "pen"}]}
        farm = new_farm(client, cameras={"cam": camera})
        counted(client, f"{farm}/pens/pen", 1)
        moved = pictures.rename(pictures.with_name("moved"))
        pictures.touch()  # Nothing can be written below a file.
        before = len(webcam.requests)
        eventually(lambda: len(webcam.requests) >= before + fetched)
        pictures.unlink()
        moved.rename(pictures)
        eventually(lambda: len(webcam.requests) >= before + fetched + 3)
    taken = next(webcam.frames)

    def stored_and_lost():
        (state,) = client.camera_states(farm)
        lost = re.search(r"could not store (\d+) frames from", state.reason)
        return len(list(client.frame_counts(f"{farm}/pens/pen"))), int(lost[1]) if lost else 0

    eventually(lambda: sum(stored_and_lost()) == taken)
    assert (stored_and_lost()[1] > 0) == (fetched > ROOM_FOR)
