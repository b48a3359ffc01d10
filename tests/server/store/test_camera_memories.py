import pytest

from barncount.domain.times import HOUR, MINUTE
from barncount.server.store.camera_memories import Memory, recall, remember
from barncount.server.store.frames import Frame


def frame(minute):
    return Frame(0, 1, HOUR + minute * MINUTE, 0, b"", 0, 0, repeated=False)


@pytest.mark.parametrize(
    ("counted", "minute", "model", "expected"),
    [
        pytest.param([], 0, 1, None, id="a new camera"),
        pytest.param([(0, 500)], 9, 1, 500, id="soon after"),
        pytest.param([(0, 500), (5, 600)], 9, 1, 600, id="corrected since"),
        pytest.param([(0, 500), (9, 500)], 10, 1, None, id="ten minutes after the search"),
        pytest.param([(0, 500), (10, 600)], 19, 1, 600, id="after the next search"),
        pytest.param([(0, 500)], 1, 2, None, id="another model"),
        pytest.param([(0, 500), (1, None)], 2, 1, None, id="an emptied pen"),
        pytest.param([(0, 500)], -30, 1, None, id="an old frame"),
    ],
)
def test_the_scale_that_a_frame_starts_from(counted, minute, model, expected):
    memory = Memory(1)
    for earlier, scale in counted:
        memory = memory.after(frame(earlier), 1, scale)
    assert memory.scale_for(frame(minute), model) == expected


def test_a_camera_keeps_the_memory_of_its_newest_frame(database):
    old, middle, new, newest = (Memory(1).after(frame(n), 1, 500 + n) for n in range(4))
    with database.write() as connection:
        remember(connection, [new, old])
        remember(connection, [middle])
        assert recall(connection, [1, 2]) == {1: new, 2: Memory(2)}
        remember(connection, [newest])
        assert recall(connection, [1]) == {1: newest}
