"""One farm from its rows of a spreadsheet. A blank cell keeps what is stored."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from barncount.common.spreadsheet import Faults
from barncount.domain.checks import faults_of
from barncount.domain.farm import Camera, Farm, Pen, View, children
from barncount.domain.measuring import measured
from barncount.domain.names import loosely
from barncount.domain.setup_rows import CAMERA_COLUMNS, PEN_COLUMNS, VIEW_COLUMNS, SetupRow
from barncount.domain.setup_words import listed

WHOLE_PEN = "all"
"""The floor of several cameras on one pen, where no row says which part each one sees."""


class SheetFarm:
    def __init__(self, rows: Sequence[SetupRow], stored: Farm | None, faults: Faults) -> None:
        self._rows, self._faults, self._stored = rows, faults, stored or Farm(rows[0].farm)
        self._pens = _grouped(rows, lambda row: row.pen)
        self._cameras = _grouped(rows, lambda row: row.camera)
        self.warnings: list[str] = []

    def farm(self, prune: bool) -> Farm:
        """The whole farm as it is to be. It is of no use if a fault was added."""
        stored, known_faults = self._stored, len(self._faults)
        places: dict[str, str] = {}
        for kind, own, old in (
            ("pen", self._pens, stored.pens),
            ("camera", self._cameras, stored.cameras),
        ):
            first = {name: rows[0].place for name, rows in own.items()}
            check_spellings(kind, first, old, self._faults)
            places |= {f"{kind} {name}": place for name, place in first.items()}
        self._check_urls()
        zone = self._agreed(f"farm {stored.name}", self._rows, ["time_zone"]).get("time_zone")
        if not (zone or stored.time_zone):
            self.warnings.append("it has no time_zone, so its days begin at midnight in UTC")
        pens = {name: self._pen(name) for name in self._pens}
        cameras = {name: self._camera(name, prune) for name in self._cameras}
        if not prune:
            pens, cameras = stored.pens | pens, stored.cameras | cameras
        farm = Farm(stored.name, zone or "", pens, self._with_floors(cameras))
        if len(self._faults) == known_faults:  # Or the checks would blame what was only guessed.
            with self._faults.at(farm.name):
                for subject, fault in faults_of(measured(farm, stored)):
                    self._faults.add(places.get(subject, farm.name), f"{subject} {fault}")
        return farm

    def unlisted(self) -> list[str]:
        stored = self._stored
        pens = {name: pen for name, pen in stored.pens.items() if name not in self._pens}
        cameras = {name: each for name, each in stored.cameras.items() if name not in self._cameras}
        return sorted(children(replace(stored, pens=pens, cameras=cameras)))

    def _check_urls(self) -> None:
        """One camera under two names would count its animals twice."""
        for first, *others in _grouped(self._rows, lambda row: row.values.get("url")).values():
            for row in (row for row in others if row.camera != first.camera):
                advice = "if they are one camera, use one name"
                self._faults.add(
                    row.place, f"camera {row.camera} has the url of {first.camera}; {advice}"
                )

    def _pen(self, name: str) -> Pen:
        rows, old = self._pens[name], self._stored.pens.get(name)
        given = self._agreed(f"pen {name}", rows, PEN_COLUMNS)
        if not (old or "species" in given):
            self._faults.add(rows[0].place, f"pen {name} is new, so it needs a species")
        return replace(old or Pen("pig"), **given)

    def _camera(self, name: str, prune: bool) -> Camera:
        rows, old = self._cameras[name], self._stored.cameras.get(name, Camera(url=""))
        seen = _grouped(rows, lambda row: row.pen)
        # A zone was work to draw, so only pruning drops it.
        views = [
            view
            for view in old.views
            if not prune and view.pen not in seen and (view.zone or view.pen not in self._pens)
        ]
        for pen, own in seen.items():
            views += self._views(own, [view for view in old.views if view.pen == pen])
        given = self._agreed(f"camera {name}", rows, CAMERA_COLUMNS)
        return replace(old, views=tuple(views), **given)

    def _views(self, rows: Sequence[SetupRow], old: list[View]) -> list[View]:
        """One camera's views of one pen. Only rows with different zones make several."""
        pen, by_zone = rows[0].pen, _grouped(rows, lambda row: row.values.get("zone"))
        if len(old) > 1 and not by_zone:
            return old
        views = []
        for own in by_zone.values() if len(by_zone) > 1 else [rows]:
            given = self._agreed(f"camera {rows[0].camera}", own, VIEW_COLUMNS)
            if "view_area_m2" in given:
                given["floor_area_m2"] = given.pop("view_area_m2")
            kept = (view for view in old if len(old) == 1 or view.zone == given["zone"])
            views.append(replace(next(kept, View(pen)), **given))
        return views

    def _with_floors(self, cameras: dict[str, Camera]) -> dict[str, Camera]:
        """Cameras on one pen are taken to see the same animals, so that none is counted twice."""
        seen_by = defaultdict(list)
        for name, camera in cameras.items():
            for view in camera.views:
                seen_by[view.pen].append((name, view.floor))
        guessed: set[str] = set()
        for pen, views in seen_by.items():
            own, floors = zip(*views, strict=True)
            if 1 < len(own) == len(set(own)) and "" in floors and set(floors) <= {"", WHOLE_PEN}:
                guessed.add(pen)
        if guessed:
            self.warnings.append(
                f"the cameras of {listed(guessed)} are taken to see the same animals, so "
                "the highest count is used. If they see different parts, give each a floor"
            )
        return {
            name: replace(
                camera,
                views=tuple(
                    replace(v, floor=WHOLE_PEN) if v.pen in guessed else v for v in camera.views
                ),
            )
            for name, camera in cameras.items()
        }

    def _agreed(
        self, subject: str, rows: Iterable[SetupRow], columns: Collection[str]
    ) -> dict[str, Any]:
        """What these rows say. Any one of them may give a value, but two must not differ."""
        sources: dict[str, SetupRow] = {}
        for row in rows:
            for column in (column for column in columns if column in row.values):
                source = sources.setdefault(column, row)
                if source.values[column] != row.values[column]:
                    kind = subject.partition(" ")[0]
                    advice = f"; if they are two {kind}s, give each a name of its own"
                    where = source.place.removeprefix(row.place.rpartition("row")[0])
                    fault = f"{subject} has another {column} in {where}"
                    self._faults.add(row.place, fault + advice * (column in ("barn", "url")))
                    break
        return {column: source.values[column] for column, source in sources.items()}


def check_spellings(
    kind: str, places: Mapping[str, str], stored: Collection[str], faults: Faults
) -> None:
    """A new "North" beside "north" is a slip, and a spreadsheet turns 01 into 1 unasked."""

    def key(name: str) -> str:
        return re.sub(r"^0+(?=\d+$)|\.$", "", loosely(name))

    known, spellings = set(stored), {key(name): name for name in stored}
    for name, place in places.items():
        if name not in known and (other := spellings.setdefault(key(name), name)) != name:
            advice = f"write '{name}' the same way, in its capitals and spaces too"
            faults.add(place, f"there is a {kind} '{other}' already; {advice}")


def _grouped(rows: Iterable[SetupRow], key: Callable[[SetupRow], Any]) -> dict[Any, list[SetupRow]]:
    """Without the rows whose key is blank."""
    groups = defaultdict(list)
    for row in filter(key, rows):
        groups[key(row)].append(row)
    return dict(groups)
