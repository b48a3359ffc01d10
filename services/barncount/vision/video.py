"""Frames of a video file, sampled by time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from barncount.errors import UnreadableError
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
        frame = self._decoded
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
    period = 1 / float(stream.guessed_rate or 25)
    duration = _duration(container, stream, period)
    due, time = 0.0, None
    for time, frame in _timed_frames(container, stream, period):
        if time + _TIME_SLACK >= due:
            due = (math.floor((time + _TIME_SLACK) / every) + 1) * every
            progress = min(1, time / duration) if duration else 0
            yield Frame(round(time, 3), progress, frame)
    if time is None:
        raise UnreadableError("truncated or damaged video: no frame can be decoded")
    if time + period < duration - max(0.5, 2 * period):
        raise UnreadableError(f"truncated video: it ends at {time:.1f} s of {duration:.1f} s")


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


def _timed_frames(
    container: InputContainer, stream: av.VideoStream, period: float
) -> Iterator[tuple[float, av.VideoFrame]]:
    start, time = None, -period
    for frame in container.decode(stream):
        # AVI keeps only decoding times, which come out of order where there are B-frames.
        stamp = frame.dts if container.format.name == "avi" else frame.pts
        if stamp is None or stream.time_base is None:
            time += period
        else:
            start = stamp if start is None else start
            time = float((stamp - start) * stream.time_base)
        yield time, frame


def _convert(frame: av.VideoFrame, turns: int, reduction: int) -> Pixels:
    width, height = max(1, frame.width // reduction), max(1, frame.height // reduction)
    rgb = frame.reformat(width, height, "rgb24", interpolation="AREA", threads=1)
    return np.ascontiguousarray(np.rot90(rgb.to_ndarray(), turns))
