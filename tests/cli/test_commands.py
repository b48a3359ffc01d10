import csv
import io

import pytest
from PIL import Image

from tests import scenes
from tests.conftest import Command
from tests.installations import counted, new_farm, picture

FARM = """\
farm: hill
time_zone: Europe/Berlin
pens:
  - {name: pen-1, species: pig, floor_area_m2: 24, expected_count: 31}
  - {name: "=1+1", species: chicken}
cameras:
  - name: cam-1
    handheld: true  # Its pictures show several drawn pens.
    views:
      - {pen: pen-1, zone: [[0, 0], [1, 0], [1, 1], [0, 1]]}
"""
CAMERA, PEN = "farms/hill/cameras/cam-1", "farms/hill/pens/pen-1"
SEND = ["send", CAMERA, "b.jpg", "notes.jpg", "c.mp4", "a.jpg", "--every", 2]


@pytest.fixture(scope="module")
def hill(up, tmp_path_factory):
    """The command, once it has made the farm and sent four frames, with what those two printed."""
    cli = Command(folder := tmp_path_factory.mktemp("hill"))
    cli.environment = up.client_env
    (folder / "farm.yaml").write_text(FARM)
    for name, content in {"b.jpg": picture(4), "notes.jpg": b"text", "a.jpg": picture(8)}.items():
        (folder / name).write_bytes(content)
    scenes.write_video(folder / "c.mp4", [scenes.pen(seed=n)[0] for n in range(3)], rate=1)
    cli.applied = cli("apply", "farm.yaml")
    cli.sent = cli(*SEND, "--start", "2025-07-01 12:00", status=1)
    with up.client() as client:
        counted(client, PEN, 4)
    return cli


def test_a_farm_file_changes_the_farm_once(hill):
    assert f"create {PEN}\n" in hill.applied.stdout
    assert hill("apply", "farm.yaml").stdout == "No changes.\n"


def test_send_names_the_file_that_it_refuses_and_sends_the_rest(hill):
    assert hill.sent.stdout == "Frames: 4 new, 0 already there, 1 refused\n"
    assert "notes.jpg: not an image" in hill.sent.stderr


def test_a_time_without_an_offset_is_the_farms(hill):
    assert "0 new, 4 already there" in hill(*SEND, "--start", "2025-07-01T10:00Z", status=1).stdout
    assert "twice" in hill(*SEND, "--start", "2025-10-26T02:30", status=2).stderr


def test_history_by_frame_and_by_day(hill):
    frames = hill.rows("history", PEN, "--by", "frame")
    assert [(row["time"], row["count"], row["model"].split(":")[0]) for row in frames] == [
        (f"2025-07-01T12:00:0{second}+02:00", count, "pig")
        for second, count in ((0, 4), (4, 6), (6, 6), (8, 8))
    ]
    days = hill("history", PEN, "--by", "day").stdout
    assert "2025-07-01T00:00:00+02:00      6    4     8" in days
    assert hill.rows("history", PEN, "--from", "2025-07-02") == []


def test_the_picture_behind_a_count_is_saved(hill):
    hill("picture", CAMERA, "2025-07-01T12:00:00+02:00", "shown.jpg")
    assert Image.open(hill.folder / "shown.jpg").width == 960


def test_an_inventory_says_what_is_stale_and_what_is_unknown(hill):
    pigs, birds = hill.rows("inventory", "farms/hill")
    expected = {"pen": "pen-1", "count": 6, "low": 4, "high": 8, "frames": 4, "state": "stale"}
    assert pigs.items() >= (expected | {"as_of": "2025-07-01T12:00:08+02:00"}).items()
    assert (birds["count"], birds["as_of"], birds["state"]) == (None, None, "unknown")
    assert "Total pigs: unknown; 1 pen unseen" in hill("inventory", "farms/hill").stdout


def test_an_inventory_as_csv_holds_no_formula(hill):
    sheet = csv.DictReader(io.StringIO(hill("inventory", "farms/hill", "--format", "csv").stdout))
    assert [row["pen"] for row in sheet] == ["pen-1", "'=1+1"]


def test_a_camera_with_only_old_frames_is_offline(hill):
    assert hill.rows("cameras", "farms/hill")[0]["state"] == "offline"


def test_an_ingest_key_sends_until_it_is_revoked(cli, client, photo):
    farm, admin = new_farm(client), cli.environment
    key = cli("keys", "create", farm, "--role", "ingest", "--label", "gateway").stdout.strip()
    (name,) = (row["name"] for row in cli.rows("keys", "list") if row["label"] == "gateway")
    cli.environment = sender = admin | {"BARNCOUNT_API_KEY": key}
    cli("send", f"{farm}/cameras/cam", photo)
    counted(client, f"{farm}/pens/pen", 1)
    cli.environment = admin
    assert cli.rows("inventory", f"{farm}/pens/pen")[0]["state"] == "fresh"
    cli("keys", "revoke", name)
    cli.environment = sender
    assert "revoked" in cli("send", f"{farm}/cameras/cam", photo, status=2).stderr


def test_a_missing_setting_is_named(barncount):
    assert "set BARNCOUNT_ADDRESS" in barncount("inventory", status=2).stderr
    assert "set BARNCOUNT_REDIS_URL" in barncount("serve", "pigs", status=2).stderr


def test_two_commands_take_two_spreadsheets_and_the_second_can_be_taken_back(cli, client):
    (cli.folder / "sites.csv").write_text("farm,pen,species,expected_count\ndale,1,pig,30\n")
    (cli.folder / "book.csv").write_text("date,farm,pen,kind,animals\n2026-03-01,dale,1,death,2\n")
    cli("apply", "sites.csv")
    *_, warning, undo = cli("book", "import", "book.csv").stdout.splitlines()
    assert warning.startswith("warning: In 1 pen, rows are older than the expected count.")
    assert warning.endswith("undo this import and add --expected-count before.")
    assert client.pen_inventory("farms/dale/pens/1").expected_count == 30
    cli(*undo.removeprefix("To undo it: barncount ").split())
    assert "warning" not in cli("book", "import", "book.csv", "--expected-count", "before").stdout
    assert client.pen_inventory("farms/dale/pens/1").expected_count == 28
