"""Farms as a spreadsheet that `apply` reads. It has no urls, as they hold passwords."""

import io
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from barncount.common.fields import enum_word, last_part, optional
from barncount.common.text import csv_line
from barncount.common.typed_numbers import write_number
from barncount.domain.farm import Corners
from barncount.domain.setup_rows import COLUMNS, rectangle_text, zone_text
from barncount.v1 import farms_pb2 as pb
from barncount.v1.common_pb2 import Point
from barncount.vision.floor import Rectangle


def setup_csv(farms: Iterable[pb.Farm], semicolons: bool = False) -> bytes:
    delimiter, point = ";," if semicolons else ",."
    lines = (
        csv_line(
            (write_number(c).replace(".", point) if isinstance(c, float) else c for c in row),
            delimiter,
        )
        for row in _table(farms)
    )
    return "".join(f"{line}\r\n" for line in lines).encode("utf-8-sig")


def setup_xlsx(farms: Iterable[pb.Farm]) -> bytes:
    import openpyxl  # Slow to load.
    from openpyxl.cell import WriteOnlyCell

    book, file = openpyxl.Workbook(write_only=True), io.BytesIO()
    sheet = book.create_sheet("Set-up")
    for row in _table(farms):
        cells = [WriteOnlyCell(sheet, value) for value in row]
        for cell in cells:
            if isinstance(cell.value, str):  # Or =1+1 would be a formula, and 01 soon a number.
                cell.data_type, cell.number_format = "s", "@"
        sheet.append(cells)
    book.save(file)
    return file.getvalue()


def _table(farms: Iterable[pb.Farm]) -> Iterator[list[Any]]:
    yield list(COLUMNS)
    for farm in farms:
        for row in list(_rows(farm)) or [{}]:
            cells = row | {"farm": last_part(farm.name), "time_zone": farm.time_zone}
            yield [cells.get(column) for column in COLUMNS]


def _rows(farm: pb.Farm) -> Iterator[dict[str, Any]]:
    seen_by = defaultdict(list)
    for camera in farm.cameras:
        for view in camera.views:
            seen_by[view.pen].append(_camera(camera) | _view(view))
    for pen in farm.pens:
        own = {field.name: value for field, value in pen.ListFields()}
        own |= {"pen": pen.id, "species": enum_word(pen, "species")}
        yield from (own | seen for seen in seen_by[pen.id] or [{}])
    yield from (_camera(camera) for camera in farm.cameras if not camera.views)


def _camera(camera: pb.Camera) -> dict[str, Any]:
    given = camera.rectangle
    rectangle = Rectangle(_corners(given.corners), given.width_m, given.length_m)
    return {
        "camera": camera.id,
        "every_seconds": optional(camera, "every_seconds"),
        "handheld": "yes" if camera.handheld else "no",
        "rectangle": rectangle_text(rectangle) if given.corners else None,
    }


def _view(view: pb.View) -> dict[str, Any]:
    return {
        "floor": view.floor or None,
        "view_area_m2": optional(view, "floor_area_m2"),
        "zone": zone_text(_corners(view.zone)) or None,
    }


def _corners(points: Iterable[Point]) -> Corners:
    return tuple((point.x, point.y) for point in points)
