"""Correcting the marks on one picture, which makes labels for the farm's next run."""

import json
from datetime import UTC, datetime

import msgspec
from starlette.responses import Response

from barncount.client.results import count_remotely
from barncount.client.wire import SPECIES_NAMES
from barncount.common.errors import ServiceError
from barncount.domain.times import parse_time
from barncount.inference.overlay import caption_of, draw_count
from barncount.v1.common_pb2 import CountOptions
from barncount.v1.training_pb2 import CameraCorrections
from barncount.vision.picture import Picture, encode_jpeg
from barncount.web.improve import back
from barncount.web.visit import Visit

_PICTURE_SIDE, _SKIPS_REMEMBERED = 2560, 20


def page(visit: Visit) -> Response:
    """Without a time, it leads to the picture that is most worth correcting."""
    if not (moment := visit.moment("time")):
        return _go_to_next(visit)
    found = visit.client.training.correction(visit.child("camera"), moment)
    marks = [(mark.x1, mark.y1, mark.x2, mark.y2) for mark in found.correction.marks]
    time = found.correction.capture_time.ToJsonString()
    return visit.page(
        "correct",
        pen_id=visit.query.get("pen", ""),
        camera=_state(visit),
        correction=found.correction,
        species=SPECIES_NAMES[found.species],
        marks=json.dumps(marks),
        skipped=" ".join(_skipped(visit)),
        skipping=" ".join([*_skipped(visit), time][-_SKIPS_REMEMBERED:]),
        has_saved="saved" in visit.query,
    )


def picture(visit: Visit) -> Response:
    """Plain, or as the named model counts it. A corrected picture is here after its expiry too."""
    found = visit.client.training.correction(camera := visit.child("camera"), _time(visit))
    opened, species = Picture.open(found.image), SPECIES_NAMES[found.species]
    if model := visit.query.get("model"):
        result = count_remotely(
            visit.client.connection,
            species,
            image=found.image,
            scope=camera,
            options=CountOptions(model=model),
        )
        pixels = draw_count(opened, caption_of(result.count, species, result.reason), result.marks)
    else:
        scale = min(1, _PICTURE_SIDE / max(opened.true_size))
        width, height = (max(1, round(side * scale)) for side in opened.true_size)
        pixels = opened.resized((width, height))
    return Response(encode_jpeg(pixels), media_type="image/jpeg")


def save(visit: Visit) -> Response:
    try:
        boxes = msgspec.json.decode(
            visit.form.get("marks", ""), type=list[tuple[float, float, float, float]]
        )
    except msgspec.MsgspecError:
        raise ServiceError("INVALID_ARGUMENT", "the marks didn't arrive; reload the page") from None
    revision = visit.form.get("revision", "")
    visit.client.training.save_correction(visit.child("camera"), _time(visit), boxes, revision)
    is_more_wanted = not revision and _state(visit).missing
    return _go_to_next(visit, saved="1") if is_more_wanted else back(visit)


def delete(visit: Visit) -> Response:
    visit.client.training.delete_correction(visit.child("camera"), _time(visit))
    return back(visit)


def _go_to_next(visit: Visit, **query: str) -> Response:
    camera, skipped = _state(visit).camera, [parse_time(t, visit.zone) for t in _skipped(visit)]
    try:
        found = visit.client.training.correction(camera, skipped=skipped)
    except ServiceError as error:
        if error.code != "NOT_FOUND":
            raise
        return back(visit, exhausted=visit.query["camera"])
    query |= {name: visit.query[name] for name in ("skip",) if visit.query.get(name)}
    return visit.go_to(
        "/pen/correct",
        **{name: visit.query.get(name, "") for name in ("farm", "pen", "camera")},
        time=found.correction.capture_time.ToDatetime(UTC).isoformat(),
        **query,
    )


def _state(visit: Visit) -> CameraCorrections:
    camera = visit.child("camera")
    for each in visit.client.training.corrections(visit.child("pen")):
        if each.camera == camera:
            return each
    raise ServiceError("NOT_FOUND", "that camera doesn't view this pen")


def _skipped(visit: Visit) -> list[str]:
    return visit.query.get("skip", "").split()


def _time(visit: Visit) -> datetime:
    if not (moment := visit.moment("time")):
        raise ServiceError("INVALID_ARGUMENT", "the address names no picture")
    return moment
