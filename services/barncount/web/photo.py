"""Count one photo now, and store nothing."""

import base64
import time

from starlette.responses import Response

from barncount.client.wire import box_array, density_array
from barncount.common.fields import last_part, optional
from barncount.vision.overlay import caption_of, draw_count
from barncount.vision.picture import Picture, encode_jpeg
from barncount.web.visit import Visit, render


def form(visit: Visit) -> Response:
    return visit.page("photo", farms=[last_part(farm.name) for farm in visit.client.list_farms()])


def count(visit: Visit) -> Response:
    scope = visit.farm.name if visit.query.get("farm") else ""
    species, started = (
        "chicken" if visit.query.get("species") == "chicken" else "pig",
        time.perf_counter(),
    )
    if species == "pig":
        pigs = visit.client.detect_pigs(visit.body, scope=scope)
        result, boxes, density = pigs.result, box_array(pigs.boxes), None
    else:
        birds = visit.client.count_chickens(visit.body, scope=scope)
        result, boxes = birds.result, None
        density = density_array(birds.density) if birds.HasField("density") else None
    seconds, caption = (
        time.perf_counter() - started,
        caption_of(optional(result, "count"), species, result.reason),
    )
    drawn = encode_jpeg(draw_count(Picture.open(visit.body), caption, boxes, density, ()))
    return render(
        "counted",
        caption=caption,
        seconds=seconds,
        model=result.model,
        jpeg=base64.b64encode(drawn).decode(),
    )
