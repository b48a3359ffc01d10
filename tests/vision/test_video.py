import numpy as np
import pytest

from barncount.common.errors import UnreadableError
from barncount.vision.video import sample_video
from tests import scenes
from tests.conftest import FIXTURES

FLOOR = scenes.floor((128, 96))


def numbered(frames):
    """Frames whose top left corner is as bright as five times their index."""
    for index in range(frames):
        pixels = np.roll(FLOOR, index, axis=1)
        pixels[:32, :32] = 5 * index
        yield pixels


def sample(path, every):
    return [
        (frame.time, round(frame.picture().reduced(1)[8:24, 8:24].mean() / 5))
        for frame in sample_video(path, every)
    ]


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi", "mov", "ts"])
def test_frames_come_at_their_times(tmp_path, codec, suffix):
    if (codec, suffix) == ("libx265", "avi"):  # Recorders write this pairing, but PyAV won't.
        path = FIXTURES / "numbered-h265.avi"
    else:
        path = scenes.write_video(tmp_path / f"pen.{suffix}", list(numbered(46)), codec)
    assert sample(path, 1) == [(second, 5 * second) for second in range(10)]
    assert sample(path, 3.3) == [(0, 0), (3.4, 17), (6.6, 33)]
    assert sample(path, 0.01) == [(index / 5, index) for index in range(46)]
    assert sample(path, 60) == [(0, 0)]


@pytest.mark.parametrize("turns", [1, 2, 3])
@pytest.mark.parametrize("suffix", ["mp4", "mov", "mkv"])
def test_rotation_metadata_is_applied(tmp_path, turns, suffix):
    upright = list(numbered(41))[-1]
    path = scenes.write_video(
        tmp_path / f"pen.{suffix}", [np.rot90(upright, -turns)], rotation=90 * turns
    )
    (frame,) = sample_video(path, 1)
    assert frame.picture().size == (128, 96)
    assert np.abs(frame.picture().reduced(1) - upright.astype(int)).mean() < 4


@pytest.mark.parametrize(
    ("suffix", "options"), [("mp4", {"movflags": "faststart"}), ("mkv", {}), ("avi", {})]
)
def test_a_cut_video_gives_its_frames_and_then_an_error(tmp_path, suffix, options):
    path = scenes.write_video(tmp_path / f"pen.{suffix}", list(numbered(46)), **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    frames = sample_video(path, 1)
    assert [next(frames).time, next(frames).time] == [0, 1]
    with pytest.raises(UnreadableError, match="truncated"):
        list(frames)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"hello" * 99, "not a video"),
        (b"ffconcat version 1.0\nfile b.mp4\n", "not a video"),
        (b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nb.mp4\n#EXT-X-ENDLIST\n", "not a video"),
    ],
)
@pytest.mark.parametrize("name", ["a.mp4", "a.m3u8", "a.nfo"])
def test_what_is_no_video_is_refused(tmp_path, monkeypatch, name, content, cause):
    monkeypatch.chdir(tmp_path)
    scenes.write_video(tmp_path / "b.mp4", [FLOOR])
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UnreadableError, match=cause):
        list(sample_video(tmp_path / name, 1))
