"""Frames of a video file, sampled by time."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from barncount.common.errors import UnreadableError
from barncount.vision.arrays import Pixels
from barncount.vision.picture import Picture, refuse_oversized

# Without this FFmpeg would follow a playlist that is named like a video.
_CONTAINERS = {"format_whitelist": "mov,matroska,avi,mpegts"}
_TIME_SLACK = 1e-3


@dataclass(frozen=True)
class Frame:
    time: float
    """Seconds since the first frame."""
    progress: float
    """The share of the video that lies behind, or 0 where its length is unknown."""
    _decoded: av.VideoFrame

    def picture(self) -> Picture:
        return picture_of(self._decoded)


def picture_of(frame: av.VideoFrame) -> Picture:
    if frame.is_corrupt:
        raise UnreadableError("damaged video frame")
    turns = round(frame.rotation / 90) % 4
    size = (frame.height, frame.width) if turns % 2 else (frame.width, frame.height)
    return Picture(size, partial(_convert, frame, turns))


def sample_video(path: Path, every: float) -> Iterator[Frame]:
    """The first frame at or after each multiple of `every` seconds.

    A video that breaks off gives the frames that it has, and then raises.
    """
    try:
        with path.open("rb") as file:
            if not file.peek(1):
                raise UnreadableError("the file is empty")
            with av.open(file, "r", container_options=_CONTAINERS) as container:
                yield from _sample(container, every)
    except av.FFmpegError as error:
        raise UnreadableError(f"not a video, or truncated or damaged: {error.strerror}") from error
    except OSError as error:
        raise UnreadableError(error.strerror) from error


def _sample(container: InputContainer, every: float) -> Iterator[Frame]:
    if not container.streams.video:
        raise UnreadableError("the file holds no video")
    stream = container.streams.video[0]
    refuse_oversized((stream.width, stream.height))
    stream.thread_type = "AUTO"
    cursor = _Cursor(container, stream)
    duration = _duration(container, stream, cursor.period)
    for frame in cursor.frames():
        if cursor.time >= cursor.due:
            cursor.due = (math.floor((cursor.time + _TIME_SLACK) / every) + 1) * every - _TIME_SLACK
            progress = min(1, cursor.time / duration) if duration else 0
            yield Frame(round(cursor.time, 3), progress, frame)
    if cursor.time < 0:
        raise UnreadableError("truncated or damaged video: no frame can be decoded")
    if cursor.time + cursor.period < duration - max(0.5, 2 * cursor.period):
        raise UnreadableError(
            f"truncated video: it ends at {cursor.time:.1f} s of {duration:.1f} s"
        )


class _Cursor:
    """Decodes towards the time `due`, and passes over whatever a keyframe makes needless."""

    def __init__(self, container: InputContainer, stream: av.VideoStream) -> None:
        self._container, self._stream = container, stream
        # AVI keeps only decoding times, which come out of order where there are B-frames.
        self._has_display_times = container.format.name != "avi"
        self._start: int | None = None
        self.period = 1 / float(stream.guessed_rate or 25)
        self.time = -self.period
        self.due = 0.0

    def frames(self) -> Iterator[av.VideoFrame]:
        held: deque[av.Packet[av.VideoStream]] = deque()
        for packet in self._container.demux(self._stream):
            time = self._seconds(packet.pts) if self._has_display_times else None
            early = time is not None and time < self.due
            if early and packet.is_keyframe and held:
                held.clear()
                self._stream.codec_context.flush_buffers()
            held.append(packet)
            while held and not early:
                for frame in self._stream.decode(held.popleft()):
                    self._advance(frame.pts if self._has_display_times else frame.dts)
                    yield frame

    def _advance(self, stamp: int | None) -> None:
        if self._start is None:
            self._start = stamp
        time = self._seconds(stamp)
        self.time = self.time + self.period if time is None else time

    def _seconds(self, stamp: int | None) -> float | None:
        if stamp is None or self._start is None or self._stream.time_base is None:
            return None
        return float((stamp - self._start) * self._stream.time_base)


def _duration(container: InputContainer, stream: av.VideoStream, period: float) -> float:
    """What the header promises, or 0."""
    if container.format.name == "avi":  # FFmpeg shortens a cut AVI's duration to fit the file.
        return stream.frames * float(stream.time_base or period)
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    # Matroska states where its longest track ends, which may be the sound.
    if container.duration and len(container.streams) == 1:
        return (container.duration - (container.start_time or 0)) / av.time_base
    return 0


def _convert(frame: av.VideoFrame, turns: int, reduction: int) -> Pixels:
    width, height = max(1, frame.width // reduction), max(1, frame.height // reduction)
    rgb = frame.reformat(width, height, "rgb24", interpolation="AREA", threads=1)
    return np.ascontiguousarray(np.rot90(rgb.to_ndarray(), turns))
