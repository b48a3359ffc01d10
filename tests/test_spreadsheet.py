import io
import random
import zipfile
from datetime import date, datetime

import openpyxl
import pytest

from barncount.common.errors import ServiceError
from barncount.common.spreadsheet import Faults, Sheet, read_sheet
from barncount.common.text import csv_line
from barncount.common.typed_numbers import read_number, read_whole, write_number


def read(content: bytes) -> Sheet:
    return read_sheet(content, "f", ("farm", "pen"), ("floor_area_m2", "date"))


def xlsx(*sheets: list[list[object]]) -> bytes:
    book, file = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def unpacking_to(size: int) -> bytes:
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as zipped:
        zipped.writestr("xl/sharedStrings.xml", bytes(size))
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "number"),
    [
        ("farm,pen,floor_area_m2\nSüd,3,24.5".encode(), 2),
        ('Farm, PEN ,Floor area (m²)\r\n\r\nSüd\u00a0, 3,"24,5"\r\n,,\r\n'.encode("utf-8-sig"), 3),
        ("Pens, March\nfarm;pen;floor area m2;\nSüd;3;24,5;\n".encode("cp1252"), 3),
        ("farm\tpen\tfloor_area_m2\rSüd\t3\t24.5 m²\r".encode("utf-16"), 2),
        (xlsx([["Notes"]], [[], ["Farm", "Pen", "floor_area_m2"], ["Süd", 3, 24.5]]), 3),
    ],
    ids=["plain", "typed", "windows", "utf-16", "xlsx"],
)
def test_a_sheet_reads_the_same_however_it_was_saved(content: bytes, number: int) -> None:
    (row,) = read(content).rows
    assert (row.text("farm"), row.text("pen"), row.number) == ("Süd", "3", number)
    assert row.decimal("floor_area_m2", "m2") == 24.5


def test_dates_and_numbers_in_xlsx_cells_are_never_in_doubt() -> None:
    rows: list[list[object]] = [
        ["farm", "pen", "date", "floor_area_m2", "Remarks"],
        ["a", "b", date(2026, 3, 1), 1.234],
        ["a", "b", datetime.fromisoformat("2026-03-01 14:30")],
    ]
    sheet = read(xlsx(rows))
    assert [row.text("date") for row in sheet.rows] == ["2026-03-01", "2026-03-01 14:30:00"]
    assert (sheet.rows[0].decimal("floor_area_m2"), sheet.ignored) == (1.234, ["Remarks"])


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (b"", "headings with farm, pen"),
        (b"farm,pn\na,b", "headings with pen$"),
        (b"farm,pen,Pen\na,b,c", "two columns for pen"),
        (b"farm,pen,floor_area_m2\na,b,24,5", "row 2 has more cells"),
        (b'farm,pen\na,"b\nc,d\n', "row 2 opens a quotation mark"),
        (b"farm,pen\n" + b"a,b\n" * 50_001, "limit of 50,000 rows"),
        (xlsx([["farm", "pen"]], [["farm", "pen"]]), "several of its sheets"),
        (xlsx([["farm", "pen"]])[:-30], "damaged"),
        (unpacking_to(33 * 2**20), "limit of 32 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_sheet_that_cannot_be_read_says_why(content: bytes, fault: str) -> None:
    with pytest.raises(ServiceError, match=fault):
        read(content)


def test_faults_are_named_by_row() -> None:
    faults = Faults()
    for row in read(b"farm,pen,floor_area_m2\na,,1\na,b,2\na,c,2O").rows:
        with faults.at(row.place):
            row.required("pen"), row.decimal("floor_area_m2")
    with pytest.raises(ServiceError) as caught:
        faults.raise_any()
    assert str(caught.value).splitlines() == [
        "f, row 2: pen is empty",
        "f, row 4: floor_area_m2: '2O' is not a number like 24.5",
    ]


def test_what_barncount_writes_reads_back_the_same() -> None:
    rng = random.Random(1)
    for _ in range(300):
        name = "".join(rng.choices('=+-@,;" aü', k=5)).strip() + "x"
        area = round(rng.uniform(0, 10 ** rng.randrange(5)), rng.randrange(5))
        line = csv_line(["a", name, write_number(area)])
        (row,) = read(f"farm,pen,floor_area_m2\n{line}".encode()).rows
        assert (row.text("pen"), row.decimal("floor_area_m2")) == (name, area)


def test_numbers_are_read_as_typed_or_refused() -> None:
    decimals = ["24,5", "24.5 m²", "1 200,5", "1,200.5", "1.200,5", ".5", "24.125"]
    expected = [24.5, 24.5, 1200.5, 1200.5, 1200.5, 0.5, 24.125]
    assert [read_number(text, "m2") for text in decimals] == expected
    assert [read_whole(text) for text in (" 30", "30.0", "12,000", "12\u00a0000")] == [
        *(30, 30, 12000, 12000)
    ]
    for text in ("1.200", "1,200", "", "-1", "nan", "1e3", "24 ft2", "2 4"):
        with pytest.raises(ValueError, match=r"thousands|not a number"):
            read_number(text, "m2")
    for text in ("3O", "12.000", "2,5", "-1", "", "9" * 400):
        with pytest.raises(ValueError, match=r"thousands|not a whole number|too large"):
            read_whole(text)
