"""A farm's set-up in plain words, for people who have never seen a farm file."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from barncount.common.plurals import number_of
from barncount.domain import names
from barncount.domain.farm import Camera, Change
from barncount.vision.zones import Zone, overlaps

_WORDS = {
    "alert_after_seconds": "seconds before an alert",
    "counting_hours": "hours of light",
    "every_seconds": "seconds between pictures",
    "expected_count": "opening number of animals",
    "floor_area_m2": "floor area",
    "max_kg_per_m2": "limit in kg per m²",
    "mean_weight_kg": "mean weight",
    "min_m2_per_animal": "least m² per animal",
    "time_zone": "time zone",
    "url": "address",
    "window_seconds": "seconds of pictures behind a count",
}
_VERBS = {"create": "Added", "update": "Changed", "remove": "Removed"}


def in_plain_words(text: str) -> str:
    """Without the names that settings have in files."""
    return re.sub(r"\w+", lambda word: _WORDS.get(word[0], word[0]), text).replace(" -> ", " → ")


def sentence_of(change: Change) -> str:
    """Such as "Changed pen 3: floor area: 24.0 → 25.0"."""
    subject = f"{names.kind_of(change.resource)} {change.resource.rpartition('/')[2]}"
    details = in_plain_words("; ".join(change.details))
    return f"{_VERBS[change.action]} {subject}: {details}".removesuffix(": ")


def tally(changes: Iterable[tuple[str, str]]) -> str:
    """Each action and resource, as "New: 2 farms, 60 pens. Changed: 1 camera."."""
    totals = Counter((action, names.kind_of(resource)) for action, resource in changes)
    sentences = []
    for action, heading in {"create": "New", "update": "Changed", "remove": "Removed"}.items():
        found = [(totals[action, kind], kind) for kind in ("farm", "pen", "camera")]
        if parts := [number_of(n, kind) for n, kind in found if n]:
            sentences.append(f"{heading}: {', '.join(parts)}.")
    return " ".join(sentences)


def warnings_about(name: str, camera: Camera) -> Iterator[str]:
    if len(camera.views) > 1 and (undrawn := [v.pen for v in camera.views if not v.zone]):
        yield (
            f"camera {name} sees several pens. It counts nothing in {', '.join(undrawn)} "
            "until you draw their zones"
        )
    for loser, taker in overlaps([Zone(view.pen, view.zone) for view in camera.views if view.zone]):
        if loser.name != taker.name:
            yield (
                f"camera {name} has zones of {loser.name} and {taker.name} that overlap. "
                f"An animal in both counts only in {taker.name}"
            )
