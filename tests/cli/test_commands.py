import csv
import io

from PIL import Image

from tests import scenes
from tests.installations import counted, new_farm, picture

FARM = """\
farm: hill
time_zone: Europe/Berlin
pens:
  - {name: pen-1, species: pig, floor_area_m2: 24, expected_count: 31}
  - {name: "=1+1", species: chicken}
cameras:
  - name: cam-1
    views:
      - {pen: pen-1, zone: [[0, 0], [1, 0], [1, 1], [0, 1]]}
"""


def test_from_a_farm_file_to_its_history(cli, client, tmp_path):
    (tmp_path / "farm.yaml").write_text(FARM)
    assert "create farms/hill/pens/pen-1\n" in cli("apply", "farm.yaml").stdout
    assert cli("apply", "farm.yaml").stdout == "No changes.\n"

    for name, content in {"b.jpg": picture(4), "notes.jpg": b"text", "a.jpg": picture(8)}.items():
        (tmp_path / name).write_bytes(content)
    scenes.write_video(tmp_path / "c.mp4", [scenes.pen(seed=n)[0] for n in range(3)], rate=1)
    camera, pen = "farms/hill/cameras/cam-1", "farms/hill/pens/pen-1"
    send = ["send", camera, "b.jpg", "notes.jpg", "c.mp4", "a.jpg", "--every", 2]
    first = cli(*send, "--start", "2025-07-01 12:00", status=1)
    assert first.stdout == "Frames: 4 new, 0 already there, 1 refused\n"
    assert "notes.jpg: not an image" in first.stderr
    assert "0 new, 4 already there" in cli(*send, "--start", "2025-07-01T10:00Z", status=1).stdout
    assert "twice" in cli(*send, "--start", "2025-10-26T02:30", status=2).stderr
    counted(client, pen, 4)

    frames = cli.rows("history", pen, "--by", "frame")
    assert [(row["time"], row["count"], row["model"]) for row in frames] == [
        (f"2025-07-01T12:00:0{second}+02:00", count, "pig:1")
        for second, count in ((0, 4), (4, 6), (6, 6), (8, 8))
    ]
    assert (
        "2025-07-01T00:00:00+02:00      6    4     8" in cli("history", pen, "--by", "day").stdout
    )
    assert cli.rows("history", pen, "--from", "2025-07-02") == []
    cli("picture", camera, frames[0]["time"], "shown.jpg")
    assert Image.open(tmp_path / "shown.jpg").width == 960

    pigs, birds = cli.rows("inventory", "farms/hill")
    expected = {"pen": "pen-1", "count": 6, "low": 4, "high": 8, "frames": 4, "state": "stale"}
    assert pigs.items() >= (expected | {"as_of": frames[-1]["time"]}).items()
    assert (birds["count"], birds["as_of"], birds["state"]) == (None, None, "unknown")
    assert "Total pigs: 6 (4 to 8); stale in pen-1" in cli("inventory", "farms/hill").stdout
    sheet = csv.DictReader(io.StringIO(cli("inventory", "farms/hill", "--format", "csv").stdout))
    assert [row["pen"] for row in sheet] == ["pen-1", "'=1+1"]
    assert cli.rows("cameras", "farms/hill")[0]["state"] == "offline"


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
