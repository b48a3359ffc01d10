import csv
import io
import os
import pty
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from barncount.vision.boxes import ious
from tests import scenes
from tests.starters import PIG

LEFT = "left=0,0,.33,0,.33,1,0,1"


def test_a_line_of_jsonl_is_as_documented(barncount, photo):
    (row,) = barncount.count("pen.jpg", "--zone", LEFT)
    boxes, left = row.pop("boxes"), row.pop("zone_ranges")["left"]
    assert 4 <= row.pop("low") <= 6 <= row.pop("high") <= 8
    assert 1 <= left["low"] <= 2 <= left["high"] <= 3
    assert round(row.pop("fractional_count")) == 6
    assert row.pop("scale") > 0
    assert row == {
        "source": "pen.jpg",
        "time": None,
        "status": "ok",
        "reason": None,
        "count": 6,
        "width": 640,
        "height": 384,
        "model": PIG,
        "zones": {"left": 2},
    }
    assert np.shape(boxes) == (6, 5)


def test_a_folder_gives_its_pictures_in_order_and_skips_the_rest(barncount, photo, tmp_path):
    (tmp_path / "farm/week 2").mkdir(parents=True)
    names = ["farm/Ställ 1.JPG", "farm/b.jpeg", "farm/week 2/a.jpg"]
    for name in [*names, "farm/.DS_Store", "farm/._b.jpeg", "farm/b.txt"]:
        shutil.copy(photo, tmp_path / name)
    assert [row["source"] for row in barncount.count("farm")] == names


def test_each_file_of_a_recorders_export_is_counted_or_named(barncount, photo, tmp_path):
    (export := tmp_path / "export").mkdir()
    (tmp_path / "disk").mkdir()
    scenes.write_video(tmp_path / "pen.h264", [scenes.pen()[0]] * 3).rename(export / "1.264")
    shutil.copy(photo, export / "2.snapshot")
    (export / "3.sec").write_bytes(b"a maker's own format\0" * 99)
    (export / "Player.exe").write_bytes(b"MZ")
    shutil.copy(photo, tmp_path / "disk/4.jpg")
    (export / "linked").symlink_to(tmp_path / "disk")
    (tmp_path / "disk/loop").symlink_to(export)
    rows = barncount.count("export", status=1)
    assert [(row["source"], row["time"], row["count"]) for row in rows] == [
        ("export/1.264", 0, 6),
        ("export/2.snapshot", None, 6),
        ("export/3.sec", None, None),
        ("export/linked/4.jpg", None, 6),
    ]


def test_a_recorders_half_width_snapshot_is_counted_in_its_true_shape(barncount, tmp_path):
    whole = Image.fromarray(scenes.pen(size=(1280, 720), length=220)[0])
    whole.save(tmp_path / "whole.png")
    whole.resize((640, 720)).save(tmp_path / "half.png")
    boxes = [np.array(row["boxes"]) for row in barncount.count("whole.png", "half.png")]
    overlaps = ious(boxes[0][:, :4], boxes[1][:, :4] * [2, 1, 2, 1])
    assert overlaps.max(axis=1).min() > 0.9


def test_the_rest_is_counted_after_an_error(barncount, photo, tmp_path):
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "bare").mkdir()
    rows = barncount.count("empty.jpg", "gone.mp4", "bare", "pen.jpg", "--zone", LEFT, status=1)
    assert [(row["status"], row["count"], row["zones"], row["reason"]) for row in rows] == [
        ("error", None, {"left": None}, "the file is empty"),
        ("error", None, {"left": None}, "No such file or directory"),
        ("error", None, {"left": None}, "the folder holds no pictures or videos"),
        ("ok", 6, {"left": 2}, None),
    ]


def test_threads_change_neither_results_nor_their_order(barncount, tmp_path):
    scenes.write_coco(tmp_path / "set", "pig", pictures=9)
    rows = barncount.count("set", "--threads", 1)
    assert [row["count"] for row in rows] == [4, 6] * 4 + [4]
    assert barncount.count("set", "--threads", 4) == rows


def test_a_video_ends_with_a_summary_that_leaves_out_dark_frames(barncount, tmp_path):
    six, four = scenes.pen()[0], scenes.pen(columns=2)[0]
    scenes.write_video(tmp_path / "pen.MOV", [six, four, np.zeros_like(six), six], rate=1)
    table = barncount("count", "pen.MOV", "--species", "pig").stdout
    dark = "too dark: the lights are off or the lens is covered"
    summary = "median of 3 counted frames out of 4; lowest 4, highest 6"
    assert re.sub(r"\d-\d", "L-H", table).splitlines() == [
        "count  range      source",
        "    6  L-H        pen.MOV  0:00.00",
        "    4  L-H        pen.MOV  0:01.00",
        f"    -             pen.MOV  0:02.00  unusable: {dark}",
        "    6  L-H        pen.MOV  0:03.00",
        f"    6             pen.MOV  summary: {summary}",
    ]
    assert [row["time"] for row in barncount.count("pen.MOV", "--every", 2)] == [0, 2]


def test_every_format_gives_the_same_ranges(barncount, tmp_path):
    Image.fromarray(scenes.pen("chicken", 8, 5)[0]).save(tmp_path / "pen.png")
    command = ["count", "pen.png", "gone.png", "--species", "chicken", "--zone", LEFT]
    row, gone = barncount.rows(*command, status=1)
    ends = [str(n) for n in (row["low"], row["high"], *row["zone_ranges"]["left"].values())]
    assert row["zone_ranges"]["left"]["high"] < row["low"] < row["high"]
    assert (gone["low"], gone["high"], gone["zone_ranges"]) == (None, None, {"left": None})
    sheet = list(csv.reader(io.StringIO(barncount(*command, "--format", "csv", status=1).stdout)))
    assert [line[-4:] for line in sheet[1:]] == [ends, [""] * 4]
    table = barncount(*command, status=1).stdout.splitlines()
    assert table[1].split()[1:4:2] == ["-".join(ends[:2]), "-".join(ends[2:])]


def test_the_minimum_score_replaces_the_models_own(barncount, photo):
    assert barncount.count(photo, "--min-score", 1)[0]["count"] == 0


@pytest.mark.parametrize("species", ["pig", "chicken"])
def test_saved_pictures_overwrite_neither_inputs_nor_each_other(barncount, tmp_path, species):
    pixels = scenes.pen(species, size=(960, 540))[0]
    for name in ("pen.png", "pen.bmp"):
        Image.fromarray(pixels).save(tmp_path / name)
    for _ in range(2):
        assert len(barncount.count(".", "--save", ".", "--zone", LEFT, species=species)) == 2
    saved = sorted(tmp_path.glob("*.jpg"))
    assert [path.name for path in saved] == ["pen.counted.jpg", "pen~2.counted.jpg"]
    # The right half has neither the caption nor the zone, only boxes or density.
    changed = np.abs(np.asarray(Image.open(saved[0])) - pixels.astype(int)).max(axis=2) > 50
    assert 0.0005 < changed[:, 480:].mean() < 0.2


def test_names_stay_text(barncount, photo, tmp_path):
    names = ["=1+1.jpg", "a;@b.jpg", "[red]\x1b[2J\n.jpg", os.fsdecode(b"caf\xe9.jpg")]
    for name in names:
        shutil.copy(photo, tmp_path / name)
    command = [
        "count",
        *names,
        "--species",
        "pig",
        "--zone",
        "=A1\x07=0,0,1,0,1,1",
        "--save",
        "out",
    ]
    rows = list(csv.DictReader(io.StringIO(barncount(*command, "--format", "csv").stdout)))
    shown = [r"[red]\x1b[2J\n.jpg", r"caf\udce9.jpg"]
    assert [row["source"] for row in rows] == ["'=1+1.jpg", "a;'@b.jpg", *shown]
    assert list(rows[0])[8:] == [r"zone:=A1\x07", "low", "high", r"low:=A1\x07", r"high:=A1\x07"]
    table = barncount(*command).stdout.splitlines()
    assert [line.split()[-1] for line in table[3:]] == shown
    assert all(line.isprintable() for line in table)
    assert [row["source"] for row in barncount.count(*names)] == names


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--zone", "a=0,0,1"], "each corner needs x and y"),
        (["--zone", LEFT, "--zone", LEFT], "two zones are named 'left'"),
        (["--every", "0"], "above 0"),
        (["--min-score", "50"], "from 0 to 1"),
        (["--model", "north"], "no model 'north'"),
        (["--save", "pen.jpg"], "File exists"),
    ],
)
def test_a_bad_option_is_refused_before_any_output(barncount, photo, options, message):
    done = barncount("count", photo, "--species", "pig", *options, status=2)
    assert message in done.stderr
    assert not done.stdout


def test_counting_loads_no_training_or_server_library(photo):
    command = [sys.executable, "-X", "importtime", "-m", "barncount", "count", photo]
    done = subprocess.run(
        [*command, "--species", "pig"], capture_output=True, text=True, check=True
    )
    loaded = {line.split()[-1].split(".")[0] for line in done.stderr.splitlines()}
    assert "onnxruntime" in loaded
    assert not loaded & {"torch", "grpc", "sqlalchemy", "celery", "av"}


def test_a_terminal_gets_a_progress_bar_and_a_pipe_gets_the_results(barncount, photo):
    screen, terminal = pty.openpty()
    process = barncount.start("count", *[photo.name] * 9999, "--species", "pig", stderr=terminal)
    os.close(terminal)
    shown = b""
    try:
        while b"Counting" not in shown:
            shown += os.read(screen, 1000)
        lines = [process.stdout.readline() for _ in range(2)]
    finally:
        process.terminate()
        os.close(screen)
        process.communicate()
    assert re.fullmatch(r"count  range +source\n    6  \d-\d +pen.jpg\n", "".join(lines))
