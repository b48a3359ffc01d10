"""barncount inventory"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated
from zoneinfo import ZoneInfo

import typer

from barncount.cli.connection import connect
from barncount.cli.options import FormatOption
from barncount.cli.rows import Row, local_time, print_rows, row_lines
from barncount.common.fields import enum_word, last_part, optional
from barncount.common.text import age_of, printable

if TYPE_CHECKING:
    from barncount.v1.aggregation_pb2 import Estimate, FarmInventory, PenInventory, SpeciesTotal

_COLUMNS = ("pen", "count", "low", "high", "expected", "frames", "age", "state", "trust", "note")


def inventory(
    resource: Annotated[
        str | None,
        typer.Argument(
            metavar="[farms/FARM[/pens/PEN]]", help="By default, all of the key's farms."
        ),
    ] = None,
    output: FormatOption = "table",
) -> None:
    """Show how many animals each pen holds."""
    from barncount.client.unknowns import proto_of
    from barncount.v1.aggregation_pb2 import FarmInventory

    with connect() as client:
        if resource is None:
            farms = list(client.farm_inventories())
        elif resource.count("/") > 1:
            pens, zone = [proto_of(client.pen_inventory(resource))], client.zone_of(resource).key
            farms = [FarmInventory(farm=resource.rsplit("/", 2)[0], time_zone=zone, pens=pens)]
        else:
            farms = [client.farm_inventory(resource)]
    if output == "table":
        print("\n\n".join("\n".join(inventory_table(farm)) for farm in farms) or "No farms yet.")
    else:
        rows = (_row(farm, pen) for farm in farms for pen in farm.pens)
        columns = ("farm", "pen", "count", "low", "high", "frames", "as_of", "state", "trust")
        print_rows(output, columns, rows)


def inventory_table(farm: "FarmInventory") -> Iterator[str]:
    yield printable(farm.farm)
    rows = [_row(farm, pen) for pen in farm.pens]
    yield from row_lines("table", _COLUMNS, ({**row, **_for_reading(row)} for row in rows))
    yield from map(printable, map(_total, farm.totals))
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


def _row(farm: "FarmInventory", pen: "PenInventory") -> Row:
    return {
        "farm": last_part(farm.farm),
        "pen": last_part(pen.pen),
        "species": enum_word(pen, "species"),
        **estimate_cells(optional(pen, "estimate")),
        "expected": optional(pen, "expected_count"),
        "bias": pen.bias.by_camera - pen.bias.by_hand if pen.HasField("bias") else None,
        "as_of": local_time(pen.as_of, ZoneInfo(farm.time_zone)),
        "age_seconds": pen.age.seconds if pen.HasField("age") else None,
        "state": enum_word(pen, "state"),
        "reason": pen.reason or None,
        "trust": enum_word(pen, "trust"),
        "trust_reason": " ".join(reason.text for reason in pen.trust_reasons),
        "advice": " ".join(dict.fromkeys(r.advice for r in pen.trust_reasons if r.advice)) or None,
    }


def _for_reading(row: Row) -> Row:
    notes = [row["reason"], row["extrapolated"] and "extrapolated"]
    if row["species"] == "chicken" and row["per_m2"] is not None:
        notes.append(f"{row['per_m2']:.1f} birds/m²")
    return {"age": age_of(row["age_seconds"]), "note": "; ".join(filter(None, notes))}


def _total(total: "SpeciesTotal") -> str:
    animals, estimate = f"{enum_word(total, 'species')}s", total.estimate
    if not total.HasField("estimate"):
        return f"Total {animals}: unknown"
    notes = [f"Total {animals}: {estimate.count} ({estimate.low} to {estimate.high})"]
    notes += ["partly extrapolated"] * estimate.extrapolated
    for word, pens in (
        ("without", total.missing_pens),
        ("without the paused", total.paused_pens),
        ("stale in", total.stale_pens),
        ("doubtful in", total.doubtful_pens),
    ):
        notes += [f"{word} {', '.join(map(last_part, pens))}"] if pens else []
    return "; ".join(notes)
