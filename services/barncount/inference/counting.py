"""One picture to one result: find its scale, count, check that it shows something, share out."""

from collections.abc import Sequence
from functools import cache, partial
from itertools import chain

from barncount.inference.cells import COVER
from barncount.inference.ensemble import Ensemble
from barncount.inference.marks import range_of
from barncount.inference.result import Result
from barncount.inference.scale import scale_of
from barncount.vision.picture import Picture
from barncount.vision.visibility import Visibility
from barncount.vision.zones import Zone, count_by_zone, kept_apart


def count_picture(
    picture: Picture, ensemble: Ensemble, zones: Sequence[Zone] = (), scale: int | None = None
) -> Result:
    """`scale` is the area in pixels at which to look first, such as an earlier `Result.scale`.

    Raises UnreadableError where the picture turns out to be damaged.
    """
    passes = ensemble.passes(cache(picture.resized), picture.true_size, scale)
    cells, settings = first = next(passes)
    marks = ensemble.kind.decode(chain([first], passes), picture.size, ensemble.min_score)
    points, animals = marks.spread(picture.size)
    visibility = Visibility.of(picture)

    result = partial(Result, width=picture.size[0], height=picture.size[1], model=ensemble.label)
    if (fault := visibility.fault) and not visibility.shows_a_small_pen(points, animals):
        names = [zone.name for zone in zones]
        return result(
            status="unusable",
            reason=fault,
            zones=dict.fromkeys(names),
            zone_ranges=dict.fromkeys(names),
        )
    zones = kept_apart(zones)
    count, by_zone = round(marks.total), count_by_zone(zones, points, animals)
    chances = marks.chances(picture.size)
    low, high = range_of(count, chances)
    return result(
        status="ok",
        count=count,
        low=low,
        high=high,
        fractional_count=float(marks.total),
        scale=scale_of(cells, settings),
        zones={**by_zone},
        zone_ranges={z.name: range_of(by_zone[z.name], chances, z) for z in zones},
        marks=marks,
        activation=cells[..., COVER].copy(),
    )
