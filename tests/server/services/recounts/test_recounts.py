import json
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from barncount.server.store import packs
from barncount.server.store.database import Database
from barncount.v1 import common_pb2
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
    send_all,
)
from tests.servers import Redis, Server
from tests.starters import PIG
from tests.test_docs import example

QUARTER = [(0, 0), (0.25, 0), (0.25, 1), (0, 1)]
NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)


def two_pens(name=None, left=QUARTER, right=RIGHT):
    views = [{"pen": "left", "zone": points(left)}, {"pen": "right", "zone": points(right)}]
    return farm_message(name, {"left": {}, "right": {}}, {"cam": views})


def history(client, farm, pen="left"):
    """Its frames, its hours, its days and its inventory."""
    name = f"{farm}/pens/{pen}"
    periods = (client.period_counts(name, period) for period in ("hour", "day"))
    frames = [row.count for row in client.frame_counts(name)]
    now = client.pen_inventory(name).estimate.count
    return frames, *([row.estimate.count for row in rows] for rows in periods), now


def done(client, scope, *span, **options):
    *_, last = client.recounts.watch(client.recounts.start(scope, *span, **options).name)
    assert last.state == common_pb2.TASK_STATE_SUCCEEDED, last.message
    return last


@pytest.fixture
def farm(client):
    """Two days of a camera whose left zone holds only 2 of its 4 pigs."""
    client.apply_farm(described := two_pens())
    times = [NOON, NOON + timedelta(hours=1), NOON + timedelta(days=1)]
    send_all(client, f"{described.name}/cameras/cam", [(time, picture()) for time in times])
    counted(client, f"{described.name}/pens/left", 3)
    return described.name


WRONG, RIGHTED = ([2, 2, 2], [2, 2, 2], [2, 2], 2), ([4, 4, 4], [4, 4, 4], [4, 4], 4)


def test_a_corrected_zone_changes_the_history_and_can_be_switched_back(client, cli, farm):
    client.apply_farm(two_pens(farm, LEFT))
    done(client, farm)
    assert history(client, farm) == WRONG

    name, *report = cli("recount", farm, "--current-views", "--wait").stdout.splitlines()
    assert report[1].split() == ["left", "2026-03-01", "2", "4", "2", "0"]
    assert report[-1] == "Recounted 3 frames; 0 had no picture left."
    assert history(client, farm) == history(client, farm, "right") == RIGHTED
    assert {row.view_revision for row in client.frame_counts(f"{farm}/pens/left")} == {2}
    cli("recounts", "switch", name, "off")
    assert history(client, farm) == WRONG
    client.recounts.switch(name, True)
    assert history(client, farm) == RIGHTED
    assert [row["active"] for row in cli.rows("recounts", "list", farm)] == [True, True]


def test_a_frame_shows_its_newest_active_recount_and_days_name_their_models(client, farm):
    client.apply_farm(two_pens(farm, LEFT))
    first = done(client, farm, current_views=True, ensemble=["pig"], tta=True)
    second = done(client, f"{farm}/cameras/cam", NOON, NOON + timedelta(hours=1), min_score=1)
    assert (second.frames, history(client, farm)[0]) == (1, [0, 4, 4])
    days = client.period_counts(f"{farm}/pens/left", "day")
    assert [list(day.models) for day in days] == [[PIG, f"{PIG}+{PIG}"], [f"{PIG}+{PIG}"]]
    assert [(day.before.count, day.after.count) for day in client.recounts.compare(first.name)][
        :2
    ] == [(2, 4)] * 2
    client.recounts.switch(first.name, False)
    assert history(client, farm)[0] == [0, 2, 2]


def test_a_recount_records_the_threshold_as_live_counting_does(client, up, farm):
    done(client, farm)
    live, recounted = (up.results(farm, recounted=each) for each in (False, True))
    assert recounted == live
    assert all("summed_from" in options for options in recounted)


def test_a_recount_searches_for_the_scale_once_in_ten_minutes(client, up):
    farm, minutes = new_farm(client), (0, 1, 9, 10, 11)
    frames = [(NOON + timedelta(minutes=minute), picture()) for minute in minutes]
    send_all(client, f"{farm}/cameras/cam", frames)
    done(client, farm)
    results = up.results(farm, recounted=True)
    found = results[0]["pixels"]
    assert [options.get("scale") for options in results] == [None, found, found, None, found]


def test_a_pens_recount_leaves_its_neighbour_and_a_cameras_can_change_pens(client, farm):
    client.apply_farm(two_pens(farm, LEFT, [(0.75, 0), (1, 0), (1, 1), (0.75, 1)]))
    done(client, f"{farm}/pens/left", current_views=True)
    assert history(client, farm) == history(client, farm, "right") == RIGHTED

    client.apply_farm(farm_message(farm, {"new": {}}, {"cam": [{"pen": "new"}]}))
    done(client, f"{farm}/cameras/cam", current_views=True)
    assert history(client, farm, "new") == ([8, 8, 8], [8, 8, 8], [8, 8], 8)
    assert history(client, farm)[:3] == ([], [], [])


@pytest.mark.parametrize("unreadable", [False, True])
def test_a_frame_without_its_picture_keeps_its_count(client, up, farm, unreadable):
    client.apply_farm(two_pens(farm, LEFT))
    stamp = int(NOON.timestamp() * 1e6)
    stored = max(
        up.data.glob(f"objects/pictures/*/*/{stamp}-*"), key=lambda path: int(path.parent.name)
    )
    stored.unlink()
    if unreadable:
        stored.mkdir()
    recount = done(client, farm, current_views=True)
    assert (recount.frames_done, recount.frames_without_picture) == (3, 1)
    assert next(client.recounts.compare(recount.name)).frames_without_picture == 1
    assert history(client, farm)[0] == [2, 4, 4]


def test_a_request_is_checked_and_may_be_repeated(client, farm):
    first = client.recounts.start(farm, request_id="once")
    assert client.recounts.start(farm, request_id="once").name == first.name
    with refused("ALREADY_EXISTS"):
        client.recounts.start(farm, tta=True, request_id="once")
    with refused("NOT_FOUND", "no model gone"):
        client.recounts.start(farm, model="gone")
    with refused("INVALID_ARGUMENT", "counts chickens"):
        client.recounts.start(farm, model="pig", ensemble=["chicken"])
    with refused("INVALID_ARGUMENT", "before the start"):
        client.recounts.start(farm, ago(), NOON)
    with refused("NOT_FOUND"):
        client.recounts.get(first.name.replace(farm, new_farm(client)))
    assert done(client, farm, model="chicken").frames == 0


def test_a_teams_own_celery_app_starts_and_awaits_a_recount(client, up, tmp_path):
    farm = new_farm(client, name="farms/north")
    send_all(client, f"{farm}/cameras/cam", [(ago(days=1), picture()), (ago(days=3), picture())])
    (tmp_path / "team.py").write_text(example("recounts.md", "python"))
    (tmp_path / "ask.py").write_text(
        "import json, team\n"
        "entry = team.app.conf.beat_schedule['nightly']\n"
        "nightly = lambda: team.app.signature(entry['task'], entry['args'], entry['kwargs'])\n"
        "names = [nightly().delay().get(90) for _ in 'ab']\n"
        "print(json.dumps([*names, team.recount_march().get(90)]))\n"
    )
    with Redis(tmp_path / "broker") as broker:
        key = client.create_key("manage", [farm]).secret
        environment = up.client_env | {"BARNCOUNT_API_KEY": key, "TEAM_BROKER": broker.url}
        command = [sys.executable, "-m", "celery", "-A", "team", "worker", "--pool=prefork", "-c2"]
        worker = Server(tmp_path, [*command, "--without-mingle"], environment).start()
        try:
            printed = subprocess.check_output(
                [sys.executable, "ask.py"], cwd=tmp_path, env=environment
            )
        finally:
            worker.stop()
    nightly, again, march = json.loads(printed)
    assert (nightly, client.recounts.get(nightly).frames) == (again, 1)
    assert march["state"] == "TASK_STATE_SUCCEEDED"


def test_packed_frames_are_shown_refused_twice_and_recounted(client, up, farm):
    camera, late = f"{farm}/cameras/cam", (NOON + timedelta(minutes=1), picture())
    image, drawn = client.picture(camera, NOON), client.picture(camera, NOON, overlay=True)
    pack_all(up, farm)
    assert history(client, farm) == WRONG
    assert client.picture(camera, NOON, overlay=True) == drawn
    assert client.send_frame(camera, NOON, image).duplicate
    with refused("ALREADY_EXISTS"):
        client.send_frame(camera, NOON, picture())
    client.send_frame(camera, *late)
    counted(client, f"{farm}/pens/left", 4)

    client.apply_farm(two_pens(farm, LEFT))
    recount = done(client, farm, current_views=True)
    assert (recount.frames_done, recount.frames_without_picture) == (4, 0)
    pack_all(up, farm)
    assert history(client, farm) == ([4] * 4, *RIGHTED[1:])
    client.recounts.switch(recount.name, False)
    assert history(client, farm) == ([2] * 4, *WRONG[1:])


def pack_all(up, farm):
    """Packs each frame now, as ingestion would later."""
    query = (
        "SELECT camera_id, frames.id FROM frames JOIN cameras ON cameras.id = camera_id "
        "JOIN farms ON farms.id = farm_id WHERE 'farms/' || farms.name = ?"
    )
    with up.client() as client:  # Another frame must have the highest id.
        client.send_frame(f"{new_farm(client)}/cameras/cam", ago(), picture())
    url = f"sqlite:///{up.data}/barncount.db"
    with closing(Database(url)) as database, database.write() as connection:
        for camera_id, frame_id in up.sql(query, farm):
            packs.pack(connection, camera_id, [frame_id])
    assert up.sql(query, farm) == []
