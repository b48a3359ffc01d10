"""barncount inventory"""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Any
from zoneinfo import ZoneInfo

import typer

from barncount.cli.connection import connect
from barncount.cli.options import FormatOption
from barncount.cli.rows import Row, local_time, print_rows, row_lines
from barncount.common.fields import enum_word, farm_of, last_part, optional
from barncount.common.text import age_of, printable
from barncount.domain.names import farm_name

if TYPE_CHECKING:
    from barncount.client import Client
    from barncount.domain.attention import HeadCount
    from barncount.v1.aggregation_pb2 import Estimate, FarmInventory, PenInventory

_FIGURES = ("count", "low", "high", "expected", "difference")
_COLUMNS = ("pen", *_FIGURES, "frames", "age", "state", "trust", "note")
_ATTENTION_COLUMNS = ("farm", "pen", "concern", "count", "expected", "difference", "age", "note")
_CSV_COLUMNS = ("farm", "pen", "count", "low", "high", "frames", "as_of", "state", "trust")


def inventory(
    resource: Annotated[
        str | None,
        typer.Argument(
            metavar="[farms/FARM[/pens/PEN]]", help="By default, all of the key's farms."
        ),
    ] = None,
    output: FormatOption = "table",
    attention: Annotated[
        bool,
        typer.Option(
            "--attention", help="Only the pens that are off, doubtful or unseen, worst first."
        ),
    ] = False,
) -> None:
    """Show how many animals each pen holds, against its herd book."""
    with connect() as client:
        (_show_attention if attention else _show_all)(client, resource or "", output)


def _show_all(client: "Client", resource: str, output: str) -> None:
    from barncount.client.attention import read_standing
    from barncount.client.unknowns import proto_of
    from barncount.domain.attention import head_counts
    from barncount.v1.aggregation_pb2 import FarmInventory

    if not resource:
        farms = list(client.farm_inventories())
    elif resource.count("/") > 1:
        pens, zone = [proto_of(client.pen_inventory(resource))], client.zone_of(resource).key
        farms = [FarmInventory(farm=farm_name(farm_of(resource)), time_zone=zone, pens=pens)]
    else:
        farms = [client.farm_inventory(resource)]
    if output != "table":
        rows = (_row(pen, farm.time_zone) for farm in farms for pen in farm.pens)
        print_rows(output, _CSV_COLUMNS, rows)
        return
    print("\n\n".join("\n".join(inventory_table(farm)) for farm in farms) or "No farms yet.")
    if len(farms) > 1:
        totals = head_counts(read_standing(pen) for farm in farms for pen in farm.pens)
        print(f"\nAll {len(farms)} farms", *(_total("Total", each) for each in totals), sep="\n")


def _show_attention(client: "Client", resource: str, output: str) -> None:
    from barncount.client.attention import read_head_count

    if resource.count("/") > 1:
        raise typer.BadParameter("--attention takes a farm, such as farms/north, and not a pen")
    overview = client.overview(resource)
    zones = {farm.farm: farm.time_zone for farm in overview.farms}
    rows = [_row(pen, zones[farm_name(farm_of(pen.pen))]) for pen in overview.attention]
    if output != "table":
        print_rows(output, _CSV_COLUMNS, rows)
        return
    for row in rows:
        row["reason"] = row["trust_reason"] if row["concern"] == "doubtful" else row["reason"]
    lines = list(_table(_ATTENTION_COLUMNS, rows)) if rows else ["No pen needs attention."]
    lines.append("")
    for farm in overview.farms if len(overview.farms) > 1 else ():
        lines += [_total(last_part(farm.farm), read_head_count(c)) for c in farm.head_counts]
    print(*lines, *(_total("Total", read_head_count(c)) for c in overview.head_counts), sep="\n")


def inventory_table(farm: "FarmInventory") -> Iterator[str]:
    from barncount.client.attention import read_head_count

    yield printable(farm.farm)
    rows = sorted((_row(pen, farm.time_zone) for pen in farm.pens), key=lambda r: r["barn"] or "")
    yield from _table(_COLUMNS, rows)
    yield from (_total("Total", read_head_count(each)) for each in farm.head_counts)
    # Several pens' table explains only its doubts, or it would be twice as long.
    for row in rows:
        if row["trust"] == "doubtful" or (len(rows) == 1 and row["count"] is not None):
            said = f"{row['pen']} is {row['trust']}.", row["trust_reason"], row["advice"]
            yield printable(" ".join(filter(None, said)))


def estimate_cells(estimate: "Estimate | None") -> Row:
    return {
        "count": estimate and estimate.count,
        "low": estimate and estimate.low,
        "high": estimate and estimate.high,
        "frames": estimate.frames if estimate else 0,
        "extrapolated": bool(estimate and estimate.extrapolated),
        "per_m2": estimate and optional(estimate, "animals_per_m2"),
    }


def _row(pen: "PenInventory", time_zone: str) -> dict[str, Any]:
    return {
        "farm": farm_of(pen.pen),
        "pen": last_part(pen.pen),
        "species": enum_word(pen, "species"),
        **estimate_cells(optional(pen, "estimate")),
        "expected": optional(pen, "expected_count"),
        "bias": pen.bias.by_camera - pen.bias.by_hand if pen.HasField("bias") else None,
        "as_of": local_time(pen.as_of, ZoneInfo(time_zone)),
        "age_seconds": pen.age.seconds if pen.HasField("age") else None,
        "state": enum_word(pen, "state"),
        "reason": pen.reason or None,
        "trust": enum_word(pen, "trust"),
        "trust_reason": " ".join(reason.text for reason in pen.trust_reasons),
        "advice": " ".join(dict.fromkeys(r.advice for r in pen.trust_reasons if r.advice)) or None,
        "difference": optional(pen, "difference"),
        "concern": enum_word(pen, "concern") if pen.concern else None,
        "barn": pen.barn or None,
    }


def _table(columns: Sequence[str], rows: Sequence[Row]) -> Iterator[str]:
    if any(row["barn"] for row in rows):
        place = columns.index("pen")
        columns = [*columns[:place], "barn", *columns[place:]]
    return row_lines("table", columns, ({**row, **_for_reading(row)} for row in rows))


def _for_reading(row: Row) -> Row:
    notes = [row["reason"], row["extrapolated"] and "extrapolated"]
    if row["species"] == "chicken" and row["per_m2"] is not None:
        notes.append(f"{row['per_m2']:.1f} birds/m²")
    return {"age": age_of(row["age_seconds"]), "note": "; ".join(filter(None, notes))}


def _total(label: str, total: "HeadCount") -> str:
    figures = "unknown"
    if seen := total.estimate:
        figures = f"{seen.count} ({seen.low} to {seen.high})"
        figures += f", {total.against_book}" if total.against_book else ""
        figures += "; partly extrapolated" if seen.extrapolated else ""
    return printable("; ".join([f"{label} {total.species}s: {figures}", *total.notes.values()]))
