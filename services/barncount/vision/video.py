"""Frames of a video file, sampled by time."""

import logging
import math
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import TypeAlias, cast

import av
import numpy as np
from av.container import InputContainer
from av.format import Flags
from av.stream import Disposition

from barncount.common.errors import UnreadableError
from barncount.common.text import printable
from barncount.vision.arrays import Pixels, Size
from barncount.vision.aspect import pixel_aspect, stretched
from barncount.vision.picture import Picture, refuse_oversized
from barncount.vision.video_clock import VideoClock
from barncount.vision.video_ends import is_cut

_Packet: TypeAlias = "av.Packet[av.VideoStream]"

_LISTS = {"concat", "dash", "hls", "imf", "image2", "mlv", "rtp", "rtsp", "sap", "sdp", "vobsub"}
_TEXT_ART = {"adf", "bin", "idf", "tty", "xbin"}  # These would make a picture of any bytes.
_OPTIONS = {
    "format_whitelist": ",".join(av.formats_available - _LISTS - _TEXT_ART),
    "protocol_whitelist": "none",  # So that no format at all can open another file or a url.
    "correct_ts_overflow": "0",  # It would take a step back for 26 hours ahead.
}
_NO_TIMESTAMPS, _MAY_JUMP = (flag.value for flag in (Flags.no_timestamps, Flags.ts_discont))
_MPEG_WRAP = 2**33
_USUAL_RATE = 25
_TIME_SLACK = 1e-3
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Frame:
    time: float
    """Seconds since the first frame."""
    is_time_guessed: bool
    """The video has neither timestamps nor a frame rate."""
    progress: float
    """The share of the file that lies behind."""
    _decoded: av.VideoFrame
    _aspect: Fraction | None

    def picture(self) -> Picture:
        return picture_of(self._decoded, self._aspect)


def picture_of(frame: av.VideoFrame, stated_aspect: Fraction | None) -> Picture:
    """Upright, and in square pixels."""
    if frame.is_corrupt:
        raise UnreadableError("damaged video frame")
    size = frame.width, frame.height
    size = stretched(size, pixel_aspect(size, float(stated_aspect or 0)))
    refuse_oversized(size)
    turns = round(frame.rotation / 90) % 4
    return Picture(size[::-1] if turns % 2 else size, partial(_convert, frame, size, turns))


def sample_video(path: Path, every: float, frame_rate: float | None = None) -> Iterator[Frame]:
    """The first frame at or after each multiple of `every` seconds.

    `frame_rate` is for a video without timestamps. A video that breaks off, or whose clock jumps,
    gives the frames before that, and then raises.
    """
    try:
        with _opened(path) as stream:
            cursor, size = _Cursor(path, stream, frame_rate), path.stat().st_size
            if cursor.is_guessing:
                message = "%s: it states no frame rate, so its times assume %d frames a second"
                _log.warning(message, printable(str(path)), _USUAL_RATE)
            aspect, format_ = stream.sample_aspect_ratio, stream.container.format.name
            for frame in cursor.sampled(every):
                progress = min(1, cursor.position / size)
                yield Frame(round(cursor.time, 3), cursor.is_guessing, progress, frame, aspect)
            duration = 0 if cursor.clock.had_strays else _duration(stream, cursor.period)
        with path.open("rb") as file:
            is_cut_off = cursor.last_is_short or is_cut(file, format_)
    except av.FFmpegError as error:
        raise UnreadableError(f"not a video, or truncated or damaged: {error.strerror}") from error
    except OSError as error:
        raise UnreadableError(error.strerror) from error
    if cursor.time < 0:
        raise UnreadableError("truncated or damaged video: no frame can be decoded")
    if cursor.time + cursor.period < duration - max(0.5, 2 * cursor.period):
        raise UnreadableError(
            f"truncated video: it ends at {cursor.time:.1f} s of {duration:.1f} s"
        )
    if is_cut_off:
        raise UnreadableError(f"truncated video: the file is cut off after {cursor.time:.1f} s")
    if pause := cursor.clock.pause:
        message = "%s: no frames from %.1f s to %.1f s; such gaps are taken for pauses in recording"
        _log.warning(message, printable(str(path)), *pause)


@contextmanager
def _opened(path: Path) -> Iterator[av.VideoStream]:
    with path.open("rb") as file:
        if not file.peek(1):
            raise UnreadableError("the file is empty")
        with av.open(file, "r", container_options=_OPTIONS, metadata_errors="replace") as container:
            videos = container.streams.video
            stream = next(
                (s for s in videos if Disposition.attached_pic not in s.disposition), None
            )
            if stream is None or stream.codec_context is None:
                raise UnreadableError("the file holds no video that can be decoded")
            refuse_oversized((stream.width, stream.height))
            yield stream


class _Cursor:
    """Decodes towards the next time that is due, and passes over what a keyframe makes needless."""

    def __init__(self, path: Path, stream: av.VideoStream, frame_rate: float | None) -> None:
        self._stream, self._due = stream, 0.0
        stream.thread_type = "AUTO"
        rate = stream.guessed_rate
        self.is_guessing = False
        if _is_raw(stream):
            rate = Fraction(frame_rate) if frame_rate else stream.codec_context.framerate
            self.is_guessing = not rate
        elif stream.container.format.name == "mpeg":  # Too few frames have a time to guess from.
            rate = stream.codec_context.framerate or rate
        self.period = 1 / float(rate or _USUAL_RATE)
        self.clock = VideoClock(self.period, stream.has_b_frames, partial(_all_times, path))
        self.time, self.position, self.last_is_short = -self.period, 0, False
        self._start: int | None = None

    def sampled(self, every: float) -> Iterator[av.VideoFrame]:
        for frame in self._frames():
            if self.time >= self._due:
                steps = math.floor((self.time + _TIME_SLACK) / every) + 1
                self._due = steps * every - _TIME_SLACK
                yield frame

    def _frames(self) -> Iterator[av.VideoFrame]:
        # AVI keeps only decoding times, which come out of order where there are B-frames.
        has_display_times = self._stream.container.format.name != "avi"
        held: deque[_Packet] = deque()
        for packet in self._packets():
            time = self._seconds(packet.pts) if has_display_times else None
            early = time is not None and time < self._due
            if early and packet.is_keyframe and held:
                held.clear()
                self._stream.codec_context.flush_buffers()
            held.append(packet)
            while held and not early:
                for frame in self._stream.decode(held.popleft()):
                    self._advance(frame.pts if has_display_times else frame.dts)
                    yield frame

    def _packets(self) -> Iterator[_Packet]:
        """With no time where theirs is wrong, so that each follows on from the frame before."""
        for index, (packet, time) in enumerate(_timed(self._stream)):
            try:
                if time is not None and not self.clock.trusts(index, time):
                    packet.pts = None
            except UnreadableError:
                yield cast(_Packet, av.Packet())  # Drains the frames from before the jump.
                raise
            if packet.size:
                self.position, self.last_is_short = packet.pos or self.position, packet.is_corrupt
            yield packet

    def _advance(self, stamp: int | None) -> None:
        if self._start is None and stamp is not None:
            self._start = stamp - round((self.time + self.period) / (self._stream.time_base or 1))
        time = self._seconds(stamp)
        self.time = self.time + self.period if time is None else time

    def _seconds(self, stamp: int | None) -> float | None:
        if stamp is None or self._start is None or self._stream.time_base is None:
            return None
        return float((stamp - self._start) * self._stream.time_base)


def _timed(stream: av.VideoStream) -> Iterator[tuple[_Packet, float | None]]:
    """Each packet with its seconds since the first, if it has a time of its own."""
    container, first, last = stream.container, None, None
    assert isinstance(container, InputContainer)
    is_raw, wraps = _is_raw(stream), container.format.name in ("mpeg", "mpegts")
    unit = float(stream.time_base or 0)
    for packet in container.demux(stream):
        if is_raw or packet.pts is None:
            packet.pts = None
            yield packet, None
            continue
        if wraps and last is not None:
            packet.pts += round((last - packet.pts) / _MPEG_WRAP) * _MPEG_WRAP
        first, last = packet.pts if first is None else first, packet.pts
        yield packet, (last - first) * unit


def _all_times(path: Path) -> list[float | None]:
    with _opened(path) as stream:
        return [time for packet, time in _timed(stream) if packet.size]


def _is_raw(stream: av.VideoStream) -> bool:
    """Whether it is only frames in a row, for which FFmpeg makes up the times."""
    format_ = stream.container.format
    return bool(format_.flags & _NO_TIMESTAMPS) or format_.name.endswith("_pipe")


def _duration(stream: av.VideoStream, period: float) -> float:
    """What the header promises, or 0."""
    container = stream.container
    assert isinstance(container, InputContainer)
    if _is_raw(stream) or container.format.flags & _MAY_JUMP:  # FFmpeg only guesses.
        return 0
    if container.format.name == "avi":  # FFmpeg shortens a cut AVI's duration to fit the file.
        return stream.frames * float(stream.time_base or period)
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    # Matroska states where its longest track ends, which may be the sound.
    if container.duration and len(container.streams) == 1:
        return (container.duration - (container.start_time or 0)) / av.time_base
    return 0


def _convert(frame: av.VideoFrame, size: Size, turns: int, reduction: int) -> Pixels:
    width, height = (max(1, side // reduction) for side in size)
    method = "BICUBIC" if width > frame.width or height > frame.height else "AREA"
    rgb = frame.reformat(width, height, "rgb24", interpolation=method, threads=1)
    return np.ascontiguousarray(np.rot90(rgb.to_ndarray(), turns))
