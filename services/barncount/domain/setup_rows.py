"""The columns of a set-up spreadsheet. A row is a pen, and a camera that sees it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from barncount.common.spreadsheet import Row
from barncount.domain.farm import Corners
from barncount.domain.names import clean_name
from barncount.domain.times import find_zone
from barncount.vision.floor import Rectangle
from barncount.vision.zones import Zone

PEN_COLUMNS = (
    *("barn", "species", "floor_area_m2", "expected_count", "counting_hours", "mean_weight_kg"),
    *("max_kg_per_m2", "min_m2_per_animal", "window_seconds", "alert_after_seconds"),
)
CAMERA_COLUMNS = ("url", "every_seconds", "handheld", "rectangle")
VIEW_COLUMNS = ("floor", "view_area_m2", "zone")
_USUAL = ("farm", "barn", "pen", "species", "floor_area_m2", "expected_count", "camera", "url")
COLUMNS = tuple(dict.fromkeys((*_USUAL, "time_zone", *VIEW_COLUMNS, *CAMERA_COLUMNS, *PEN_COLUMNS)))
_SPECIES = {
    **dict.fromkeys(("pig", "swine", "hog", "sow", "gilt", "boar", "piglet"), "pig"),
    **dict.fromkeys(("weaner", "finisher"), "pig"),
    **dict.fromkeys(("chicken", "broiler", "chick", "hen", "layer", "pullet"), "chicken"),
}
_YES_OR_NO = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False}


@dataclass(frozen=True)
class SetupRow:
    place: str
    farm: str
    pen: str
    camera: str
    values: dict[str, Any]
    """By column, without the blank ones."""


def read_row(row: Row) -> SetupRow:
    farm = row.required("farm")
    if len(row.cells) == 1:  # Or a footnote would become a farm.
        raise ValueError(f"it has only '{farm[:40]}'; a farm without pens needs its time_zone")
    needs = {"pen": PEN_COLUMNS + VIEW_COLUMNS, "camera": CAMERA_COLUMNS + VIEW_COLUMNS}
    for owner, columns in needs.items():
        if owner not in row.cells and (given := [name for name in columns if name in row.cells]):
            raise ValueError(f"{owner} is empty, but the row has a {given[0]} for one")
    values = {column: _READERS.get(column, Row.decimal)(row, column) for column in row.cells}
    return SetupRow(
        row.place, values["farm"], values.get("pen", ""), values.get("camera", ""), values
    )


def zone_text(corners: Corners) -> str:
    """Such as "0,0 0.5,0 0.5,1"."""
    return " ".join(",".join(repr(n).removesuffix(".0") for n in corner) for corner in corners)


def rectangle_text(rectangle: Rectangle) -> str:
    """Its corners and then its sides, such as "0,0 0.5,0 0.5,1 0,1 3x2"."""
    return f"{zone_text(rectangle.corners)} {rectangle.width_m}x{rectangle.length_m}"


def _name(row: Row, column: str) -> str:
    text = row.text(column)
    if text.startswith("#") and re.fullmatch(r"#(N/A|[A-Z/0]+[!?])", text):
        raise ValueError(f"{column} has the spreadsheet's error {text}")
    return clean_name(text.removeprefix("farms/") if column == "farm" else text, column)


def _species(row: Row, column: str) -> str:
    if not (species := _SPECIES.get(row.text(column).lower().removesuffix("s"))):
        raise ValueError(f"the species is pig or chicken, not '{row.text(column)[:40]}'")
    return species


def _yes_or_no(row: Row, column: str) -> bool:
    if (answer := _YES_OR_NO.get(row.text(column).lower())) is None:
        raise ValueError(f"{column} is yes or no, not '{row.text(column)[:40]}'")
    return answer


def _zone(row: Row, column: str) -> Corners:
    numbers = re.split(r"[\s,;\[\]]+", row.text(column).strip("[] "))
    return tuple(Zone.parse(f"{row.text('pen')}={','.join(numbers)}").corners)


def _rectangle(row: Row, column: str) -> Rectangle:
    try:
        *corners, width, length = map(float, re.split(r"[\s,x]+", row.text(column)))
        found = Rectangle(tuple(zip(corners[::2], corners[1::2], strict=True)), width, length)
    except ValueError:
        raise ValueError("write a rectangle like 0,0 0.5,0 0.5,1 0,1 3x2") from None
    if found.fault:
        raise ValueError(f"the rectangle {found.fault}")
    return found


_READERS: dict[str, Callable[[Row, str], Any]] = {
    **dict.fromkeys(("farm", "barn", "pen", "camera", "floor"), _name),
    **dict.fromkeys(("url", "counting_hours"), Row.text),
    **dict.fromkeys(("expected_count", "window_seconds", "alert_after_seconds"), Row.whole),
    **dict.fromkeys(("floor_area_m2", "view_area_m2"), lambda row, name: row.decimal(name, "m2")),
    "mean_weight_kg": lambda row, name: row.decimal(name, "kg"),
    "time_zone": lambda row, name: find_zone(row.text(name)).key,
    "species": _species,
    "handheld": _yes_or_no,
    "zone": _zone,
    "rectangle": _rectangle,
}
