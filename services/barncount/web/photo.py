"""Count one photo now, and store nothing."""

import base64
import time

from starlette.responses import Response

from barncount.client.results import count_remotely
from barncount.common.fields import last_part
from barncount.domain.species import Species
from barncount.inference.overlay import caption_of, draw_count
from barncount.vision.picture import Picture, encode_jpeg
from barncount.web.visit import Visit, render


def form(visit: Visit) -> Response:
    return visit.page("photo", farms=[last_part(farm.name) for farm in visit.client.list_farms()])


def count(visit: Visit) -> Response:
    scope = visit.farm.name if visit.query.get("farm") else ""
    species: Species = "chicken" if visit.query.get("species") == "chicken" else "pig"
    started = time.perf_counter()
    result = count_remotely(visit.client.connection, species, image=visit.body, scope=scope)
    seconds = time.perf_counter() - started
    caption = caption_of(result.count, species, result.reason, result.low, result.high)
    drawn = encode_jpeg(draw_count(Picture.open(visit.body), caption, result.marks))
    return render(
        "counted",
        caption=caption,
        seconds=seconds,
        model=result.model,
        jpeg=base64.b64encode(drawn).decode(),
    )
