"""RTSP cameras, over TCP. Only what the wanted frames need is decoded."""

import threading
import time
from collections.abc import Iterator
from contextlib import closing
from fractions import Fraction

import av
import av.error

from barncount.cameras.address import MAX_REDIRECTS, TIMEOUT_SECONDS, AddressRule, CameraUrl
from barncount.cameras.relay import Relay
from barncount.cameras.shot import Limit, Shot, Stillness, reduced_to
from barncount.common.errors import CameraError, UnreadableError
from barncount.domain.times import Micros, now
from barncount.vision.picture import MAX_PIXELS, encode_jpeg
from barncount.vision.video import picture_of

_OPTIONS = {
    "rtsp_transport": "tcp",
    "allowed_media_types": "video",
    "protocol_whitelist": "tcp",
    # Probing holds frames back, and they would be dated too late.
    "analyzeduration": "500000",
    "fpsprobesize": "0",
}
_MAX_HELD_BYTES = 16 * 2**20
_WORTH_SKIPPING = 8  # Packets. Skipping also drops the few frames that the decoder holds back.
_PATIENCE_SECONDS = 120


def rtsp_shots(
    url: CameraUrl,
    rule: AddressRule,
    every: float,
    stop: threading.Event,
    limit: Limit = lambda: None,
) -> Iterator[Shot]:
    """Ends when stopped, or with a `CameraError`."""
    for _ in range(MAX_REDIRECTS + 1):
        with closing(Relay(url, rule)) as relay:
            # FFmpeg's error messages quote the path, which may hold a password.
            try:
                yield from _read(url, relay, every, stop, limit)
                fault = relay.fault or "its stream ended"
            except (av.error.HTTPUnauthorizedError, av.error.HTTPForbiddenError):
                fault = url.refusal
            except av.error.HTTPNotFoundError:
                fault = "it has no stream at that path"
            except av.FFmpegError as error:
                fault = relay.fault or f"its stream can't be read: {error.strerror}"
        if stop.is_set():
            return
        if relay.redirect is None:
            raise CameraError(fault)
        url = url.redirected(relay.redirect)
    raise CameraError("it redirects too often")


def _read(
    url: CameraUrl, relay: Relay, every: float, stop: threading.Event, limit: Limit
) -> Iterator[Shot]:
    local = f"rtsp://127.0.0.1:{relay.port}{url.target}"
    with av.open(local, format="rtsp", options=_OPTIONS, timeout=2 * TIMEOUT_SECONDS) as container:
        if not container.streams.video:
            raise CameraError("its stream has no video")
        stream = container.streams.video[0]
        stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
        stream.thread_count = 1
        sampler, stillness = Sampler(stream.codec_context, every, time.monotonic()), Stillness()
        for packet in container.demux(stream):
            # After a stall the demuxer hands over an old frame, which is not of this moment.
            if stop.is_set() or relay.fault or not packet.size:
                return
            captured_at = now()
            if frame := sampler.offer(packet, time.monotonic()):
                aspect = stream.codec_context.sample_aspect_ratio
                shot = _shot(frame, aspect, captured_at, stillness, limit())
                del frame  # Or each camera would hold a whole picture until its next.
                yield shot


def _shot(
    frame: av.VideoFrame,
    aspect: Fraction | None,
    captured_at: Micros,
    stillness: Stillness,
    limit: int | None,
) -> Shot:
    try:
        pixels = reduced_to(picture_of(frame, aspect), limit)
    except UnreadableError as error:
        raise CameraError(str(error)) from None
    return Shot(captured_at, encode_jpeg(pixels, square=True), stillness.fingerprint(pixels))


class Sampler:
    """One frame in each period: a keyframe where they come often enough, and else the newest."""

    def __init__(self, decoder: av.VideoCodecContext, every: float, start: float) -> None:
        self._decoder, self._every, self._due = decoder, every, start
        self._held: list[av.Packet[av.VideoStream]] = []
        self._held_bytes = 0
        self._keyframe_at: float | None = None
        self._keyframes_suffice = True
        self.decoded = 0
        """How many packets have been decoded."""

    def offer(self, packet: "av.Packet[av.VideoStream]", moment: float) -> av.VideoFrame | None:
        if moment > self._due + self._every + _PATIENCE_SECONDS:
            raise CameraError("its stream has no frame that can be decoded")
        gap = moment - (moment if self._keyframe_at is None else self._keyframe_at)
        if packet.is_keyframe:
            self._keyframe_at, self._keyframes_suffice = moment, gap <= 1.1 * self._every
            if self._keyframes_suffice or len(self._held) > _WORTH_SKIPPING:
                self._held, self._held_bytes = [], 0
                self._decoder.flush_buffers()
        elif self._keyframe_at is None:  # Frames before the first keyframe come out grey.
            return None
        elif gap > 1.1 * self._every:
            self._keyframes_suffice = False
        self._held.append(packet)
        self._held_bytes += packet.size

        frame, alone = None, self._keyframes_suffice and packet.is_keyframe
        if moment < self._due or (self._keyframes_suffice and not packet.is_keyframe):
            if self._held_bytes > _MAX_HELD_BYTES:
                self._catch_up()
        elif frame := self._decode_alone(packet) if alone else self._catch_up():
            self._due = max(self._due + self._every, moment + self._every / 2)
        return frame

    def _decode_alone(self, keyframe: "av.Packet[av.VideoStream]") -> av.VideoFrame | None:
        """It stays held, as draining the decoder forgets it."""
        frames = self._decode(keyframe) or self._decode(None)
        self._decoder.flush_buffers()
        return frames[0] if frames else None

    def _catch_up(self) -> av.VideoFrame | None:
        newest = None
        for packet in self._held:
            for frame in self._decode(packet):
                newest = frame
        self._held, self._held_bytes = [], 0
        return newest

    def _decode(self, packet: "av.Packet[av.VideoStream] | None") -> list[av.VideoFrame]:
        self.decoded += packet is not None
        try:
            return [frame for frame in self._decoder.decode(packet) if not frame.is_corrupt]
        except av.error.InvalidDataError:  # Cameras drop packets; the next keyframe mends it.
            return []
