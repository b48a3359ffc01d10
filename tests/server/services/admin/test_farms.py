import pytest

from barncount.v1 import farms_pb2
from tests.installations import (
    LEFT,
    RIGHT,
    ago,
    counted,
    farm_message,
    new_farm,
    picture,
    points,
    refused,
)

CHICKENS = {"species": "SPECIES_CHICKEN", "floor_area_m2": 100}
TWO_PENS = [{"pen": "pen", "zone": points(LEFT)}, {"pen": "two", "zone": points(RIGHT)}]


def changes(reply):
    return [
        (farms_pb2.Change.Action.Name(c.action), c.resource.rpartition("/")[2], *c.details)
        for c in reply.changes
    ]


def test_apply_is_idempotent_shows_its_changes_and_deletes_only_when_asked(client):
    farm = farm_message(pens={"pen": {"expected_count": 31}, "two": {}}, cameras={"cam": TWO_PENS})
    planned = client.apply_farm(farm, validate_only=True)
    with refused("NOT_FOUND"):
        client.get_farm(farm.name)
    assert len(planned.changes) == 4
    assert client.apply_farm(farm) == planned
    assert changes(client.apply_farm(farm)) == []
    assert changes(client.apply_farm(client.get_farm(farm.name))) == []

    smaller = farm_message(farm.name, {"pen": {"expected_count": 26}}, {})
    kept = client.apply_farm(smaller)
    assert changes(kept) == [("ACTION_UPDATE", "pen", "expected_count: 31 -> 26")]
    assert kept.unlisted == [f"{farm.name}/cameras/cam", f"{farm.name}/pens/two"]
    pruned = client.apply_farm(smaller, prune=True)
    assert changes(pruned) == [("ACTION_REMOVE", "two"), ("ACTION_REMOVE", "cam")]


@pytest.mark.parametrize(
    ("pens", "cameras", "cause"),
    [
        (None, {"a": [{"pen": "pen"}], "b": [{"pen": "pen", "floor": "x"}]}, "each needs a floor"),
        ({"pen": {}, "two": CHICKENS}, {"cam": TWO_PENS}, "both pigs and chickens"),
        (None, {"cam": [{"pen": "typo"}]}, "doesn't have"),
        (
            None,
            {"cam": [{"pen": "pen", "zone": points([(0, 0), (640, 0), (0, 360)])}]},
            "fractions",
        ),
        (None, {"cam": [{"pen": "pen", "floor_area_m2": 9}]}, "only for chickens"),
        ({"pen": CHICKENS}, {"cam": [{"pen": "pen", "floor_area_m2": 200}]}, "smaller floor_area"),
        ({"pen": {"floor_area_m2": "NaN"}}, None, "above 0"),
        ({"pen": {"species": 0}}, None, "needs a species"),
        ({"a/b": {}}, {}, "not a valid pen name"),
        ({"\u00fc": {}, "u\u0308": {}}, {}, "two pens"),
        (None, {"cam": {"url": "rtsp://127.0.0.1:1/x"}}, "not allowed"),
        (None, {"cam": {"url": "file:///x"}}, "must start with"),
        (None, {"cam": {"every_seconds": 0}}, "every_seconds"),
    ],
)
def test_a_farm_that_would_miscount_is_refused_whole(client, pens, cameras, cause):
    farm = farm_message(pens=pens, cameras=cameras)
    with refused("INVALID_ARGUMENT", cause):
        client.apply_farm(farm)
    with refused("NOT_FOUND"):
        client.get_farm(farm.name)


def test_what_is_kept_is_checked_with_what_is_added(client):
    farm = new_farm(client)
    with refused("INVALID_ARGUMENT", "each needs a floor"):
        client.apply_farm(farm_message(farm, {}, {"second": [{"pen": "pen"}]}))
    with refused("INVALID_ARGUMENT", "not a time zone"):
        client.apply_farm(farm_message(farm, time_zone="../Berlin"))


def test_a_password_is_neither_returned_nor_stored_in_the_clear(up, client):
    # It views no pen, so it is never contacted.
    farm = farm_message(cameras={"cam": {"url": "rtsp://me:hunter2@cam.test/x?pw=hunter2"}})
    replies = [client.apply_farm(farm), client.get_farm(farm.name)]
    assert replies[1].cameras[0].origin == "rtsp://cam.test:554"
    assert changes(client.apply_farm(replies[1])) == []
    farm.cameras[0].url += "3"
    replies.append(client.apply_farm(farm))
    assert changes(replies[2]) == [("ACTION_UPDATE", "cam", "url changed")]
    assert "hunter2" not in f"{replies} {up.log}"
    assert not any(b"hunter2" in path.read_bytes() for path in up.data.glob("barncount.db*"))


def test_removing_keeps_the_history_and_adding_again_continues_it(client):
    farm = new_farm(client)
    pen, camera, first = f"{farm}/pens/pen", f"{farm}/cameras/cam", ago(seconds=5)
    client.send_frame(camera, first, picture())
    client.delete_camera(camera)
    client.delete_pen(pen)
    assert [row.count for row in counted(client, pen, 1)] == [8]
    assert [day.estimate.count for day in client.period_counts(pen, "day")] == [8]
    assert client.picture(camera, first)
    assert list(client.farm_inventory(farm).pens) == []
    with refused("NOT_FOUND"):
        client.send_frame(camera, ago(), picture())

    gap = ago()
    new_farm(client, name=farm)
    with refused("FAILED_PRECONDITION"):
        client.send_frame(camera, gap, picture())
    client.send_frame(camera, ago(), picture(4))
    assert [row.count for row in counted(client, pen, 2)] == [8, 4]


def test_lists_come_in_pages(up, client):
    names = [f"farms/paged-{number:03}" for number in range(103)]
    for name in names:
        new_farm(client, name=name, pens={}, cameras={})
    with up.client(client.create_key("read", names).secret) as reader:
        assert [farm.name for farm in reader.list_farms()] == names
        assert [inventory.farm for inventory in reader.farm_inventories()] == names
    farm = new_farm(client, cameras={f"cam-{number:03}": [] for number in range(103)})
    assert len({state.camera for state in client.camera_states(farm)}) == 103


@pytest.mark.parametrize("prune", [False, True])
def test_dropping_the_expected_count_and_putting_it_back_leaves_the_book_alone(client, prune):
    stated = farm_message(pens={"pen": {"expected_count": 12}})
    pen = f"{stated.name}/pens/pen"
    client.apply_farm(stated)
    client.book.record(pen, "hand-count", 13)
    client.apply_farm(farm_message(stated.name), prune=prune)
    client.book.record(pen, "arrival", 5)
    client.apply_farm(stated)
    assert [entry.balance for entry in client.book.of(pen)] == [18, 13, 12]
