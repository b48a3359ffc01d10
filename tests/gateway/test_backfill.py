from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from barncount.common.errors import BarncountError
from barncount.local.capture_times import TimePattern
from barncount.local.manifest import read_manifest
from tests import scenes
from tests.installations import Up, counted, new_farm, picture

BERLIN = ZoneInfo("Europe/Berlin")
TIMES = [datetime(2026, 3, 1, 13, 30, tzinfo=UTC), datetime(2026, 3, 13, 8, 5, 7, tzinfo=UTC)]


def read(folder, text, order=None):
    for name in ("a.jpg", "b, c.jpg"):
        (folder / name).touch()
    (folder / "frames.csv").write_bytes(text.encode())
    return list(read_manifest(folder / "frames.csv", BERLIN, order).values())


@pytest.mark.parametrize(
    "text",
    [
        'file,time\na.jpg,2026-03-01T14:30\n"b, c.jpg",2026-03-13 08:05:07Z\n',
        "\ufeffFile;Time;\r\n;;\r\na.jpg;01.03.2026 14:30;\r\n\r\n"
        ".\\b, c.jpg ; 13.03.2026 09:05:07;\r\n;;\r\n",
        "sep=;\nPen 1\nDate;Time;File name\n3/1/2026;2:30 PM;a.jpg\n3/13/2026;9:05:07 am;b, c.jpg",
        "capture_time\tpath\n2026/3/1 14:30\ta.jpg\n2026/3/13 9:05:07\tb, c.jpg\n",
    ],
)
def test_a_manifest_as_spreadsheets_save_it(tmp_path, text):
    assert read(tmp_path, text) == TIMES


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a.jpg;01/03/2026 14:30", "line 2: '01/03/2026 14:30' could be day/month or month/day"),
        ("a.jpg;13/03/2026 14:30\nb, c.jpg;03/14/2026 14:30", "could be day/month"),
        ("a.jpg;26-03-01 14:30", "year in full"),
        ("a.jpg;2026-10-25 02:30", "happens twice"),
        ("a.jpg;2026-03-01", "no date and time"),
        (";\n", "lists no file"),
        ("a.jpg;46082,6", "no date and time"),
        ("a.jpg;2026-03-01 14:30\nb, c.jpg;2026-03-01 14:30", "line 3: line 2 has the same time"),
        ("gone.jpg;2026-03-01 14:30", "no file 'gone.jpg'"),
    ],
)
def test_a_doubtful_manifest_is_refused_with_the_reason(tmp_path, rows, message):
    with pytest.raises(BarncountError, match=message):
        read(tmp_path, f"file;time\n{rows}")


@given(st.datetimes(datetime(2001, 1, 1), datetime(2099, 1, 1)).filter(lambda t: t.hour > 3))
def test_a_time_comes_back_from_a_manifest_and_from_a_name(tmp_path_factory, moment):
    moment, folder = (
        moment.replace(microsecond=0, fold=0, tzinfo=BERLIN),
        tmp_path_factory.mktemp("set"),
    )
    for order, form in (("dmy", "%d.%m.%Y %H:%M:%S"), ("mdy", "%m/%d/%Y %I:%M:%S %p")):
        assert read(folder, f"file,time\na.jpg,{moment:{form}}", order) == [moment]
    for form in ("%Y%m%d_%H%M%S", "%Y-%m-%d/%H.%M.%S"):
        assert TimePattern(form).time_of(f"/nvr/ch01_{moment:{form}}_7.jpg", BERLIN) == moment


def test_a_stream_without_times_is_sent_only_with_its_frame_rate(barncount, tmp_path):
    (tmp_path / "pen.mjpeg").write_bytes(b"".join(picture(pigs) for pigs in (4, 6, 8)))
    with Up(tmp_path / "up") as up, up.client() as client:
        barncount.environment, farm = up.client_env, new_farm(client)
        send = ["send", f"{farm}/cameras/cam", "pen.mjpeg", "--start=2026-03-01T14:30"]
        assert "give its --frame-rate" in barncount(*send, status=1).stderr
        barncount(*send, "--frame-rate=0.5")
        rows = counted(client, f"{farm}/pens/pen", 3)
    assert [(row.capture_time.seconds % 60, row.count) for row in rows] == [(0, 4), (2, 6), (4, 8)]


def test_files_are_dated_by_name_exif_or_manifest_and_sent_once(barncount, tmp_path):
    scenes.write_video(
        tmp_path / "cam_20260301_143000.mp4", [scenes.pen(seed=n)[0] for n in range(3)], rate=1
    )
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "2026:03:02 10:00:00"
    Image.fromarray(scenes.pen()[0]).save(tmp_path / "photo.jpg", exif=exif)
    (tmp_path / "frames.csv").write_text("file,time\ncam_20260301_143000.mp4,2026-03-03 08:00")
    with Up(tmp_path / "up") as up, up.client() as client:
        barncount.environment, farm = up.client_env, new_farm(client, time_zone="Europe/Berlin")
        send = ["send", f"{farm}/cameras/cam"]
        by_name = [*send, "cam_20260301_143000.mp4", "photo.jpg", "--time-pattern=%Y%m%d_%H%M%S"]
        assert "photo.jpg: its name has no time" in barncount(*by_name, status=1).stderr
        assert "0 new, 3 already there" in barncount(*by_name, status=1).stdout
        barncount(*send, "photo.jpg", "--exif")
        barncount(*send, "--manifest=frames.csv", "--every=2")
        times = [
            f"{row.capture_time.ToDatetime(BERLIN):%d %T}"
            for row in counted(client, f"{farm}/pens/pen", 6)
        ]
    assert times == [
        "01 14:30:00",
        "01 14:30:01",
        "01 14:30:02",
        "02 10:00:00",
        "03 08:00:00",
        "03 08:00:02",
    ]
