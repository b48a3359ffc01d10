"""Moved cameras, pauses and second opinions, from frames to what a user is shown."""

from datetime import UTC, timedelta

import pytest
from msgspec.structs import replace

from barncount.common.fields import enum_word
from barncount.domain.pauses import PAUSED
from barncount.domain.sight import MOVED
from tests.installations import (
    LEFT,
    RIGHT,
    Up,
    ago,
    counted,
    knocked_farm,
    new_farm,
    picture,
    points,
    refused,
    send_all,
    shifted_picture,
)
from tests.quick_models import write_variant
from tests.servers import eventually
from tests.starters import CHICKEN


def states(client, farm):
    return [enum_word(camera, "state") for camera in client.camera_states(farm)]


def trust(client, pen):
    return enum_word(client.pen_inventory(pen), "trust")


def test_a_moved_camera_takes_no_part_until_its_new_view_is_accepted(client, cli):
    farm = knocked_farm(client)
    pen, camera = f"{farm}/pens/pen", f"{farm}/cameras/cam"
    frames = list(client.frame_counts(pen))
    assert [frame.reason for frame in frames[5:]] == [MOVED] * 4
    assert (states(client, farm), trust(client, pen)) == (["moved"], "doubtful")
    assert "has shifted by 10% of its width" in cli("inventory", farm).stdout
    (alert,) = eventually(lambda: list(client.alerts.of(farm)))
    before, after = (each.capture_time.ToDatetime() for each in alert.pictures)
    assert before < frames[3].capture_time.ToDatetime() < after

    assert "Copy them into your farm file" in cli("accept-view", camera).stdout
    (view,) = client.get_farm(farm).cameras[0].views
    corners = [side for point in view.zone for side in (point.x, point.y)]
    assert corners == pytest.approx([0.1, 0, 0.6, 0, 0.6, 1, 0.1, 1], abs=0.01)
    assert "has not moved" in cli("accept-view", camera, status=2).stderr
    send_all(client, camera, [(ago(), shifted_picture(0.1)) for _ in range(2)])
    assert [frame.count for frame in counted(client, pen, 11)[9:]] == [4, 4]
    assert (states(client, farm), trust(client, pen)) == (["online"], "unchecked")
    eventually(lambda: not list(client.alerts.of(farm)))


def test_a_move_is_noticed_when_its_last_frame_is_counted_first(client):
    farm = new_farm(client, cameras={"cam": {"handheld": False, "views": [{"pen": "pen"}]}})
    start, sent = ago(seconds=100), 0
    for seconds, right in (((0, 10, 20), 0), ((80,), 0.1), ((50, 60, 70), 0.1)):
        frames = [(start + timedelta(seconds=n), shifted_picture(right)) for n in seconds]
        send_all(client, f"{farm}/cameras/cam", frames)
        found = counted(client, f"{farm}/pens/pen", sent := sent + len(frames))
    assert [frame.reason for frame in found[3:]] == [MOVED] * 4
    assert states(client, farm) == ["moved"]


def test_a_paused_pen_gets_no_count_even_from_a_recount(client, cli):
    views = [{"pen": "a", "zone": points(LEFT)}, {"pen": "b", "zone": points(RIGHT)}]
    farm = new_farm(client, pens={"a": {}, "b": {}}, cameras={"cam": views})
    a, b, camera = f"{farm}/pens/a", f"{farm}/pens/b", f"{farm}/cameras/cam"

    def next_frame(number):
        send_all(client, camera, [(ago(), picture())])
        return [counted(client, pen, number)[-1].count for pen in (a, b)]

    assert next_frame(1) == [4, 4]
    assert cli("pause", a).stdout == "a is paused until animals are booked in.\n"
    assert next_frame(2) == [None, 4]
    (total,) = client.farm_inventory(farm).totals
    assert (total.estimate.count, list(total.paused_pens)) == (4, [a])
    client.book.pause(b, until := ago(hours=-1))
    assert client.pen_inventory(b).paused_until.ToDatetime(UTC) == until
    assert next_frame(3) == [None, None]
    assert states(client, farm) == ["online"]

    client.book.record(a, "arrival", 4, time=ago(hours=1))
    assert enum_word(client.pen_inventory(a), "state") == "paused"
    client.book.record(a, "arrival", 4)
    client.book.record(b, "arrival", 4)
    assert [row["state"] for row in cli.rows("inventory", farm)] == ["unknown", "paused"]
    cli("resume", b)
    assert next_frame(4) == [4, 4]
    *_, done = client.recounts.watch(client.recounts.start(farm).name)
    assert done.frames_done == 4
    assert [(f.count, f.reason) for f in client.frame_counts(a)] == [
        (4, ""),
        *[(None, PAUSED)] * 2,
        (4, ""),
    ]


def test_a_frames_range_is_kept_and_widens_its_pens(client, data):
    farm, image = new_farm(client), (data / "pigs/pen-crowded/images/0001.jpg").read_bytes()
    direct = client.detect_pigs(image).result
    send_all(client, f"{farm}/cameras/cam", [(ago(), image)])
    (frame,) = counted(client, f"{farm}/pens/pen", 1)
    estimate = client.pen_inventory(f"{farm}/pens/pen").estimate
    assert direct.low < direct.count < direct.high
    assert (frame.low, frame.high) == (direct.low, direct.high)
    assert estimate.low == frame.low
    assert frame.high < estimate.high <= frame.high + 3  # With the pigs that these may hide.


def test_a_second_opinion_checks_one_pen_and_doubts_another(tmp_path, data, barncount):
    write_variant(tmp_path, "chicken", "half", lambda settings: replace(settings, gain=0.5))
    settings = {"model_repository": tmp_path, "chicken_model": "half"}
    with Up(tmp_path / "up", second_opinions="true", **settings) as up, up.client() as client:
        barncount.environment = up.client_env
        pens = {"pigs": {}, "birds": {"species": "SPECIES_CHICKEN"}}
        farm = new_farm(client, pens=pens, cameras={name: [{"pen": name}] for name in pens})
        files = {
            "pigs": sorted(data.glob("pigs/pen-oblique/images/*"))[:3],
            "birds": sorted(data.glob("chickens/pens-tamu/images/cam1*"))[:3],
        }
        start = ago(minutes=1)
        for name, paths in files.items():
            frames = [(start + timedelta(seconds=n), p.read_bytes()) for n, p in enumerate(paths)]
            send_all(client, f"{farm}/cameras/{name}", frames)
        eventually(lambda: trust(client, f"{farm}/pens/pigs") == "checked")
        (alert,) = eventually(lambda: list(client.alerts.of(farm)))
        assert (enum_word(alert, "kind"), alert.subject) == ("doubtful", f"{farm}/pens/birds")
        assert [row["trust"] for row in barncount.rows("inventory")] == ["checked", "doubtful"]
        fast, thorough = (
            client.picture(
                p.camera,
                p.capture_time.ToDatetime(UTC),
                overlay=p.overlay,
                second_opinion=p.second_opinion,
            )
            for p in alert.pictures
        )
        assert fast != thorough
        with refused("NOT_FOUND"):
            client.picture(f"{farm}/cameras/pigs", start, second_opinion=True)
        barncount("export", farm, "days.csv")
        assert (tmp_path / "days.csv").read_text().count("/birds,doubtful,") == 1

        # With the model that sees them, the doubt is gone.
        client.models.promote(farm, CHICKEN)
        frames = [(ago(), path.read_bytes() + b"again") for path in files["birds"]]
        send_all(client, f"{farm}/cameras/birds", frames)
        eventually(lambda: trust(client, f"{farm}/pens/birds") == "checked")
        eventually(lambda: not list(client.alerts.of(farm)))
        assert "Traceback" not in up.log
