"""One pen: its history, and the pictures behind it."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import islice, pairwise

from starlette.responses import Response

from barncount.common.errors import ServiceError
from barncount.common.fields import last_part, optional
from barncount.v1.aggregation_pb2 import TRUST_DOUBTFUL, FrameCount, PeriodCount, TrustReason
from barncount.vision.picture import Picture, encode_jpeg
from barncount.web import book
from barncount.web.cameras import camera_faults
from barncount.web.plot import Plot, Point
from barncount.web.visit import Visit

_SPANS = {"frame": timedelta(minutes=30), "hour": timedelta(days=3), "day": timedelta(days=90)}
_MAX_FRAMES, _FRAMES_SHOWN, _DAYS_SHOWN, _PICTURE_SIDE = 1000, 120, 14, 1600


def pen(visit: Visit) -> Response:
    client, name = visit.client, visit.child("pen")
    inventory = client.pen_inventory(name)
    latest = inventory.as_of.ToDatetime(UTC) if inventory.HasField("as_of") else datetime.now(UTC)
    hours = list(client.period_counts(name, "hour", latest - _SPANS["hour"]))
    days = list(client.period_counts(name, "day", latest - _SPANS["day"]))
    by = visit.query.get("by") or ("hour" if len(hours) > 3 else "frame")
    if by not in _SPANS:
        raise ServiceError("INVALID_ARGUMENT", "history is by frame, hour or day")

    views = [v for camera in visit.farm.cameras for v in camera.views if v.pen == last_part(name)]
    recent = _newest_frames(visit, name, latest - _SPANS["frame"], None)
    if by == "frame":
        # After hours in the dark, the last counts are not among the newest frames.
        shown = _counted(recent) or _counted(_frames_up_to(visit, name, latest))
        floors = {view.floor for view in views} | {frame.floor for frame in shown}
        is_part = inventory.estimate.extrapolated or len(floors) > 1
        points = _frame_points(visit, shown[:_FRAMES_SHOWN], is_part)
    else:
        points = [_period_point(visit, each) for each in (hours if by == "hour" else days)]

    start, end = visit.moment("from"), visit.moment("to")
    if start and end and by != "frame":
        pictures = client.typical_frames(name, start, end)
    else:
        frames = _frames_up_to(visit, name, start) if start else recent
        if start and not frames:  # A message links to a time when a camera may have been silent.
            frames = _newest_frames(visit, name, start - _SPANS["hour"], start)
        pictures = list({(f.camera, f.floor): f for f in reversed(frames)}.values())
    alerts = list(client.alerts.of(visit.farm.name))
    faults = camera_faults(visit.farm, client.camera_states(visit.farm.name), alerts)
    return visit.page(
        "pen",
        pen=inventory,
        pen_id=visit.query["pen"],
        model_is_doubted=inventory.trust == TRUST_DOUBTFUL
        and any(each.source != TrustReason.SOURCE_MOVED_CAMERA for each in inventory.trust_reasons),
        by=by,
        plot=Plot.of(points) if points else None,
        chosen=start,
        pictures=sorted(pictures, key=lambda frame: (frame.camera, frame.floor)),
        is_one_view=len(views) == 1 and not inventory.estimate.extrapolated,
        days=days[::-1][:_DAYS_SHOWN],
        alerts=[alert for alert in alerts if name in alert.pens],
        camera_faults=[fault for fault in faults if last_part(name) in fault.pens],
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


def _newest_frames(
    visit: Visit, pen: str, start: datetime, end: datetime | None
) -> list[FrameCount]:
    return list(islice(visit.client.frame_counts(pen, start, end, newest_first=True), _MAX_FRAMES))


def _frames_up_to(visit: Visit, pen: str, last: datetime) -> list[FrameCount]:
    return _newest_frames(visit, pen, last - _SPANS["frame"], last + timedelta(microseconds=1))


def _counted(frames: Sequence[FrameCount]) -> list[FrameCount]:
    return [frame for frame in frames if frame.HasField("count")]


def _period_point(visit: Visit, period: PeriodCount) -> Point:
    return Point(
        period.start_time.ToDatetime(visit.zone),
        period.end_time.ToDatetime(visit.zone),
        period.estimate.count,
        period.estimate.low,
        period.estimate.high,
        optional(period, "expected_count"),
        period.trust == TRUST_DOUBTFUL,
    )


def _frame_points(visit: Visit, frames: Sequence[FrameCount], is_part: bool) -> list[Point]:
    """`frames` has the newest first. A part of the pen can't be compared with the book."""
    times = sorted({frame.capture_time.ToDatetime(UTC) for frame in frames})
    last_gap = times[-1] - times[-2] if len(times) > 1 else timedelta(seconds=1)
    ends, points = dict(pairwise(times)), []
    for frame in reversed(frames):
        start, camera = frame.capture_time.ToDatetime(UTC), last_part(frame.camera)
        points.append(
            Point(
                start.astimezone(visit.zone),
                ends.get(start, start + last_gap).astimezone(visit.zone),
                frame.count,
                *((frame.low, frame.high) if frame.HasField("low") else (frame.count, frame.count)),
                booked=None if is_part else optional(frame, "expected_count"),
                series=f"{camera}, floor {frame.floor}" if is_part and frame.floor else camera,
            )
        )
    return points
