"""One picture to one result: find its scale, count, check that it shows something, share out."""

from collections.abc import Iterable, Sequence
from functools import cache, partial
from itertools import chain

import numpy as np

from barncount.inference.cells import COVER
from barncount.inference.chickens import cell_centres, find_density
from barncount.inference.ensemble import Ensemble
from barncount.inference.merging import mean_density, merge_pigs, rescored
from barncount.inference.pigs import LOWEST_SCORE, find_pigs
from barncount.inference.record import Record
from barncount.inference.result import Result
from barncount.inference.scale import input_size
from barncount.vision.arrays import Floats, Size
from barncount.vision.boxes import centres
from barncount.vision.picture import Picture
from barncount.vision.visibility import Visibility
from barncount.vision.zones import Zone, count_by_zone


def count_picture(picture: Picture, ensemble: Ensemble, zones: Sequence[Zone] = ()) -> Result:
    """Raises UnreadableError where the picture turns out to be damaged."""
    resized = cache(picture.resized)
    first_size = input_size(picture.size, ensemble.lead.settings.first_pixels)
    visibility = Visibility.of(resized(first_size))
    later = ensemble.passes(resized, picture.size)
    first = next(later)
    passes = chain([first], later)
    boxes = candidates = density = None
    if ensemble.species == "pig":
        candidates = _candidates(passes, picture.size, ensemble)
        boxes = candidates[candidates[:, 4] >= ensemble.threshold]
        points, animals = centres(boxes) / picture.size, np.ones(len(boxes))
    else:
        density = mean_density([find_density(cells, by.settings.gain) for cells, by in passes])
        points, animals = cell_centres(density), density.ravel()

    result = partial(Result, width=picture.size[0], height=picture.size[1], model=ensemble.label)
    if (fault := visibility.fault) and not visibility.shows_a_small_pen(points, animals):
        return result(status="unusable", reason=fault, zones={zone.name: None for zone in zones})
    return result(
        status="ok",
        count=round(animals.sum()),
        zones={**count_by_zone(zones, points, animals)},
        boxes=boxes,
        candidates=candidates,
        density=density,
        activation=first[0][..., COVER].copy(),
    )


def _candidates(passes: Iterable[tuple[Floats, Record]], size: Size, ensemble: Ensemble) -> Floats:
    found = []
    for cells, record in passes:
        pigs = find_pigs(cells, size, record.settings)
        pigs = pigs[pigs[:, 4] >= min(LOWEST_SCORE, ensemble.threshold)]
        if record is not ensemble.lead:
            pigs = rescored(pigs, record.settings.min_score, ensemble.lead.settings.min_score)
        found.append(pigs)
    max_iou = max(member.record.settings.max_iou for member in ensemble.members)
    return merge_pigs(found, max_iou, ensemble.threshold)
