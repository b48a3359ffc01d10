"""One picture to one result: find its scale, count, check that it shows something, share out."""

from collections.abc import Sequence
from functools import cache, partial

import numpy as np

from barncount.inference.chickens import cell_centres, find_density
from barncount.inference.engine import Engine
from barncount.inference.pigs import find_pigs
from barncount.inference.record import Record
from barncount.inference.result import Result
from barncount.inference.scale import input_size, run_at_best_scale
from barncount.inference.tiling import run_tiled
from barncount.vision.boxes import centres
from barncount.vision.picture import Picture
from barncount.vision.visibility import Visibility
from barncount.vision.zones import Zone, count_by_zone


def count_picture(
    picture: Picture, engine: Engine, record: Record, zones: Sequence[Zone] = ()
) -> Result:
    """Raises UnreadableError where the picture turns out to be damaged."""
    settings, detects = record.settings, record.species == "pig"
    resized = cache(picture.resized)
    visibility = Visibility.of(resized(input_size(picture.size, settings.first_pixels)))
    cells = run_at_best_scale(
        lambda size: run_tiled(engine, resized(size), has_boxes=detects), picture.size, settings
    )
    boxes = density = None
    if detects:
        boxes = find_pigs(cells, picture.size, settings.min_score)
        points, animals = centres(boxes) / picture.size, np.ones(len(boxes))
    else:
        density = find_density(cells, settings.gain)
        points, animals = cell_centres(density), density.ravel()

    result = partial(Result, width=picture.size[0], height=picture.size[1], model=record.label)
    if (fault := visibility.fault) and not visibility.shows_a_small_pen(points, animals):
        return result(status="unusable", reason=fault, zones={zone.name: None for zone in zones})
    by_zone: dict[str, int | None] = {**count_by_zone(zones, points, animals)}
    return result(
        status="ok", count=round(animals.sum()), zones=by_zone, boxes=boxes, density=density
    )
