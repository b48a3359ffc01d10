"""A farm's set-up in plain words, for people who have never seen a farm file."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from barncount.common.fields import last_part
from barncount.common.plurals import number_of
from barncount.domain import names
from barncount.domain.farm import Farm
from barncount.vision.zones import Zone, overlaps

_WORDS = {
    "alert_after_seconds": "seconds before an alert",
    "counting_hours": "hours of light",
    "every_seconds": "seconds between pictures",
    "expected_count": "stated number of animals",
    "floor_area_m2": "floor area",
    "max_kg_per_m2": "limit in kg per m²",
    "mean_weight_kg": "mean weight",
    "min_m2_per_animal": "least m² per animal",
    "time_zone": "time zone",
    "url": "address",
    "window_seconds": "seconds of pictures behind a count",
}
_LISTED = 10
_VERBS = {"create": "Added", "update": "Changed", "remove": "Removed"}


def in_plain_words(text: str) -> str:
    """Without the names that settings have in files."""
    return re.sub(r"\w+", lambda word: _WORDS.get(word[0], word[0]), text).replace(" -> ", " → ")


def sentence_of(action: str, resource: str, details: Iterable[str]) -> str:
    """A change, such as "Changed pen 3: floor area: 24.0 → 25.0"."""
    subject = f"{names.kind_of(resource)} {last_part(resource)}"
    return f"{_VERBS[action]} {subject}: {in_plain_words('; '.join(details))}".removesuffix(": ")


def tally(changes: Iterable[tuple[str, str]]) -> str:
    """Each action and resource, as "New: 2 farms, 60 pens. Changed: 1 camera."."""
    totals = Counter((action, names.kind_of(resource)) for action, resource in changes)
    sentences = []
    for action, heading in {"create": "New", "update": "Changed", "remove": "Removed"}.items():
        found = [(totals[action, kind], kind) for kind in ("farm", "pen", "camera")]
        if parts := [number_of(n, kind) for n, kind in found if n]:
            sentences.append(f"{heading}: {', '.join(parts)}.")
    return " ".join(sentences)


def warnings_about(farm: Farm, stored: Farm | None) -> Iterator[str]:
    """What is allowed, but may not be what was meant."""
    old = stored.pens if stored else {}
    if restated := [
        name
        for name in old.keys() & farm.pens
        if old[name].expected_count != farm.pens[name].expected_count
    ]:
        pens = listed(restated)
        yield f"a changed expected_count replaces the herd book's number of {pens}"
    if undrawn := [
        name
        for name, camera in farm.cameras.items()
        if len(camera.views) > 1 and not all(view.zone for view in camera.views)
    ]:
        yield (
            "a camera that sees several pens counts only those whose zones are drawn. "
            f"Draw the zones of {listed(undrawn)}"
        )
    for name, camera in farm.cameras.items():
        for loser, taker in overlaps([Zone(v.pen, v.zone) for v in camera.views if v.zone]):
            if loser.name != taker.name:
                yield (
                    f"camera {name} has zones of {loser.name} and {taker.name} that overlap. "
                    f"An animal in both counts only in {taker.name}"
                )


def listed(items: Collection[str]) -> str:
    more = f" and {len(items) - _LISTED} more" if len(items) > _LISTED else ""
    return ", ".join(sorted(items, key=names.in_natural_order)[:_LISTED]) + more
