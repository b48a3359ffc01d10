"""What recorders write: their own formats, squeezed pictures, and clocks that jump."""

import struct
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from barncount.common.errors import UnreadableError
from barncount.vision.picture import Picture, encode_jpeg
from barncount.vision.video import sample_video
from tests import scenes
from tests.vision.test_video import FLOOR, numbered, sample

SECONDS = [(second, 5 * second) for second in range(10)]
WRAP = 2**33 / 90_000


def record(
    path, format_=None, shift=lambda frame: 0, codec="libx264", b_frames=0, start=5000, x265=""
):
    """46 frames, 5 a second, whose timestamps are each moved by `shift` seconds."""
    options = {"crf": "14", "g": "5", "bf": str(b_frames), "sc_threshold": "0"}
    with av.open(path, "w", format_) as container:
        stream = container.add_stream(codec, 5, options | {"x265-params": f"log-level=none{x265}"})
        stream.height, stream.width = FLOOR.shape[:2]
        frames = [av.VideoFrame.from_ndarray(pixels) for pixels in numbered(46)]
        for packet in (packet for frame in [*frames, None] for packet in stream.encode(frame)):
            # Muxers refuse decoding times that go back, and ours start low enough not to.
            packet.pts += round(5 * (start + shift(packet.pts)))
            packet.dts += 5 * start - 20_000 * any(shift(n) < 0 for n in range(46))
            container.mux(packet)
    return path


def until_the_error(path, cause, every=1):
    times = []
    with pytest.raises(UnreadableError, match=cause):  # noqa: PT012
        for frame in sample_video(path, every):
            times.append(frame.time)
    return times


@pytest.mark.parametrize("b_frames", [0, 3])
@pytest.mark.parametrize(
    ("name", "format_", "codec"),
    [
        ("pen.h264", "h264", "libx264"),
        ("pen.265", "hevc", "libx265"),
        ("pen.mp4", "vob", "libx264"),
        ("pen.mpg", "mpeg", "libx264"),
        ("pen.flv", "flv", "libx264"),
        ("pen.m2ts", "mpegts", "libx264"),
        ("pen", "matroska", "libx264"),
    ],
)
def test_a_video_is_known_by_its_content(tmp_path, name, format_, codec, b_frames):
    assert sample(record(tmp_path / name, format_, codec=codec, b_frames=b_frames), 1) == SECONDS


def test_a_dahua_file(tmp_path):
    with av.open(record(tmp_path / "pen.h264")) as raw, (tmp_path / "pen.dav").open("wb") as file:
        for n, packet in enumerate(packet for packet in raw.demux() if packet.size):
            size, day = packet.size + 40, (25 << 26) + (7 << 22) + (4 << 17)
            kind = 0xFD if packet.is_keyframe else 0xFC
            file.write(struct.pack("<4sIIIIHBx", b"DHAV", kind, n, size, day + n // 5, 200 * n, 8))
            file.write(bytes([0x80, 0, 16, 12, 0x81, 0, 2, 5]) + bytes(packet))
            file.write(struct.pack("<4sI", b"dhav", size))
    assert sample(tmp_path / "pen.dav", 1) == SECONDS


@pytest.mark.parametrize("suffix", ["mjpeg", "hevc"])
def test_a_stream_without_a_rate_says_so_or_takes_the_one_given(tmp_path, caplog, suffix):
    path = tmp_path / f"pen.{suffix}"
    if suffix == "mjpeg":
        path.write_bytes(b"".join(map(encode_jpeg, numbered(46))))
    else:
        record(path, codec="libx265", x265=":vui-timing-info=0")
    told = [(frame.time, frame.is_time_guessed) for frame in sample_video(path, 1, frame_rate=5)]
    assert (told, caplog.text) == ([(second, False) for second in range(10)], "")
    assert [frame.is_time_guessed for frame in sample_video(path, 1)] == [True, True]
    assert "states no frame rate" in caplog.text


@pytest.mark.parametrize("b_frames", [0, 3])
@pytest.mark.parametrize("suffix", ["ts", "mkv"])
@pytest.mark.parametrize(
    ("frames", "seconds"),
    [([7], 36_000), ([10], 600), ([12], -600), ([3, 20, 44], 90), (range(10, 35), 600)],
)
def test_stray_timestamps_are_put_right(tmp_path, suffix, b_frames, frames, seconds):
    path = record(
        tmp_path / f"pen.{suffix}", shift=lambda n: seconds * (n in frames), b_frames=b_frames
    )
    assert sample(path, 1) == SECONDS
    assert sample(path, 0.01) == [(index / 5, index) for index in range(46)]


@pytest.mark.parametrize("suffix", ["ts", "mkv"])
@pytest.mark.parametrize(
    ("seconds", "jump"),
    [(-3, "back by 3 s"), (-30, "back by 30 s"), (-600, "back by 600 s"), (3600, "ahead by 3,600")],
)
def test_a_clock_that_is_set_ends_the_video_with_an_error(tmp_path, suffix, seconds, jump):
    path = record(tmp_path / f"pen.{suffix}", shift=lambda n: seconds * (n >= 15))
    assert until_the_error(path, f"jump {jump}.* after 2.8 s") == [0, 1, 2]


@pytest.mark.parametrize("seconds", [-600, 600])
def test_a_first_frame_with_a_stray_time_dates_no_other(tmp_path, seconds):
    path = record(tmp_path / "pen.ts", shift=lambda n: seconds * (n == 0))
    assert until_the_error(path, "timestamps jump") == [0]


@pytest.mark.parametrize("b_frames", [0, 3])
@pytest.mark.parametrize("suffix", ["ts", "mkv"])
def test_a_pause_keeps_its_length_and_is_named(tmp_path, caplog, suffix, b_frames):
    path = record(tmp_path / f"pen.{suffix}", shift=lambda n: 600 * (n >= 15), b_frames=b_frames)
    assert sample(path, 1) == [(time + 600 * (time >= 3), index) for time, index in SECONDS]
    assert "to 603.0 s" in caplog.text


def test_a_time_lapse_has_no_jumps(tmp_path, caplog):
    path = record(tmp_path / "pen.mkv", shift=lambda n: 7199.8 * n)
    assert (sample(path, 1), caplog.text) == ([(7200 * n, n) for n in range(46)], "")


def test_mpeg_timestamps_may_wrap(tmp_path):
    assert sample(record(tmp_path / "pen.ts", start=int(WRAP) - 4), 1) == SECONDS


@pytest.mark.parametrize("name", ["pen.ts", "pen.m2ts", "pen.mkv", "live.mkv"])
def test_a_file_that_is_cut_inside_a_packet_says_so(tmp_path, name):
    options = {"live": "1"} if name == "live.mkv" else {}
    path = scenes.write_video(tmp_path / name, list(numbered(46)), **options)
    assert sample(path, 1) == SECONDS
    path.write_bytes(path.read_bytes()[:-50])
    assert until_the_error(path, "truncated")[:9] == list(range(9))


@pytest.mark.parametrize(
    ("stored", "flag", "shown"),
    [
        ((160, 180), Fraction(2), (320, 180)),
        ((320, 90), Fraction(1, 2), (320, 180)),
        ((320, 360), None, (640, 360)),
        ((704, 288), None, (704, 576)),
        ((320, 360), Fraction(1), (320, 360)),
        ((180, 320), None, (180, 320)),
    ],
)
@pytest.mark.parametrize("suffix", ["mp4", "ts"])
def test_pixels_are_made_square(tmp_path, suffix, stored, flag, shown):
    scene = cv2.resize(FLOOR, shown)
    path = scenes.write_video(tmp_path / f"pen.{suffix}", [cv2.resize(scene, stored)], aspect=flag)
    (frame,) = sample_video(path, 1)
    pixels = frame.picture().reduced(1)
    assert frame.picture().size == shown
    assert np.abs(pixels - scene.astype(int)).mean() < 4
    assert Picture.open(encode_jpeg(pixels, square=True)).true_size == shown
