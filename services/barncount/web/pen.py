"""One pen: its history, and the pictures behind it."""

from collections import defaultdict
from datetime import UTC, datetime, timedelta
from itertools import islice

from starlette.responses import Response

from barncount.common.errors import ServiceError
from barncount.common.fields import last_part, optional
from barncount.v1.aggregation_pb2 import TRUST_DOUBTFUL, FrameCount, PenInventory, TrustReason
from barncount.vision.picture import Picture, encode_jpeg
from barncount.web import book
from barncount.web.plot import Plot, Point
from barncount.web.visit import Visit

_SPANS = {"frame": timedelta(minutes=30), "hour": timedelta(days=3), "day": timedelta(days=90)}
_MAX_FRAMES, _FRAMES_SHOWN, _PICTURE_SIDE = 5000, 120, 1600


def pen(visit: Visit) -> Response:
    inventory = visit.client.pen_inventory(name := visit.child("pen"))
    latest = inventory.as_of.ToDatetime(UTC) if inventory.HasField("as_of") else datetime.now(UTC)
    hours = _periods(visit, name, "hour", latest)
    by = visit.query.get("by") or ("hour" if len(hours) > 3 else "frame")
    if by not in _SPANS:
        raise ServiceError("INVALID_ARGUMENT", "history is by frame, hour or day")
    if by == "frame":
        points = _frames(visit, inventory, latest)
    else:
        points = hours if by == "hour" else _periods(visit, name, by, latest)
    start, end = visit.moment("from"), visit.moment("to")
    around = (start, end) if start else (latest - _SPANS["frame"], None)
    frames = list(islice(visit.client.frame_counts(name, *around), _MAX_FRAMES))
    pictures = _typical(frames) if start else list({f.camera: f for f in frames}.values())
    own = (c for c in visit.farm.cameras if any(v.pen == last_part(name) for v in c.views))
    subjects = {name, *(f"{visit.farm.name}/cameras/{camera.id}" for camera in own)}
    return visit.page(
        "pen",
        pen=inventory,
        pen_id=visit.query["pen"],
        model_is_doubted=inventory.trust == TRUST_DOUBTFUL
        and any(each.source != TrustReason.SOURCE_MOVED_CAMERA for each in inventory.trust_reasons),
        by=by,
        plot=Plot.of(points) if points else None,
        chosen=start,
        pictures=pictures,
        days=_periods(visit, name, "day", latest)[:-15:-1],
        alerts=[a for a in visit.client.alerts.of(visit.farm.name) if a.subject in subjects],
        **book.card(visit, name),
    )


def picture(visit: Visit) -> Response:
    """Always a JPEG of our own, whatever was sent."""
    camera, moment = visit.child("camera"), visit.moment("time") or datetime.now(UTC)
    is_plain, is_second = "plain" in visit.query, "second" in visit.query
    image = visit.client.picture(camera, moment, overlay=not is_plain, second_opinion=is_second)
    if is_plain:
        opened = Picture.open(image)
        scale = min(1, _PICTURE_SIDE / max(opened.size))
        width, height = (max(1, round(side * scale)) for side in opened.size)
        image = encode_jpeg(opened.resized((width, height)))
    return Response(image, media_type="image/jpeg")


def _periods(visit: Visit, name: str, by: str, latest: datetime) -> list[Point]:
    found = visit.client.period_counts(name, "day" if by == "day" else "hour", latest - _SPANS[by])
    return [
        Point(
            each.start_time.ToDatetime(visit.zone),
            each.end_time.ToDatetime(visit.zone),
            each.estimate.count,
            each.estimate.low,
            each.estimate.high,
            optional(each, "expected_count"),
            each.trust == TRUST_DOUBTFUL,
        )
        for each in found
    ]


def _frames(visit: Visit, inventory: PenInventory, latest: datetime) -> list[Point]:
    found = list(
        islice(visit.client.frame_counts(inventory.pen, latest - _SPANS["frame"]), _MAX_FRAMES)
    )
    counts = {
        f.capture_time.ToDatetime(UTC): (f.count, f.low or 0, f.high or 0)
        if f.HasField("low")
        else (f.count,) * 3
        for f in found[-_FRAMES_SHOWN:]
        if f.HasField("count")
    }
    # A frame of one floor counts only part of the pen, so it can't be compared with the book.
    booked = None if any(frame.floor for frame in found) else optional(inventory, "expected_count")
    times = list(counts)
    last_gap = times[-1] - times[-2] if len(times) > 1 else timedelta(seconds=1)
    ends, zone = [*times[1:], *(time + last_gap for time in times[-1:])], visit.zone
    return [
        Point(start.astimezone(zone), end.astimezone(zone), count, low, high, booked)
        for (start, (count, low, high)), end in zip(counts.items(), ends, strict=True)
    ]


def _typical(frames: list[FrameCount]) -> list[FrameCount]:
    """For each camera, a frame with its median count."""
    by_camera = defaultdict(list)
    for frame in frames:
        if frame.HasField("count"):
            by_camera[frame.camera].append(frame)
    return [sorted(own, key=lambda frame: frame.count)[len(own) // 2] for own in by_camera.values()]
