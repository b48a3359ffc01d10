"""The daily summary: head counts against the book, and the pens that need attention."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from typing import Any
from zoneinfo import ZoneInfo

from sqlalchemy import Connection, select, update

from barncount.domain.attention import HeadCount, Standing, head_counts, worst_first
from barncount.domain.names import farm_name, pen_name
from barncount.domain.times import MAX_AHEAD, Micros, find_zone, from_datetime, to_datetime
from barncount.server.services.alerts.sending.notices import queue_summary
from barncount.server.services.alerts.sending.wording import Event
from barncount.server.store.database import Database
from barncount.server.store.destinations import farms_of, usual_zone
from barncount.server.store.lookup import FarmRow, pens_where
from barncount.server.store.schema.alerts import destinations
from barncount.server.store.schema.farms import pens
from barncount.server.store.standings import PenNow, pens_now


def queue_summaries(database: Database, moment: Micros) -> None:
    """One that was due while the service was down is sent late, and once."""
    with database.read() as connection:
        wanting = select(destinations).where(destinations.c.summary_hour.is_not(None))
        rows = connection.execute(wanting).all()
        farms = farms_of(connection, rows)
    for row in rows:
        due_at = last_time(row.summary_hour, find_zone(usual_zone(farms[row.id])), moment)
        if due_at <= row.summarised_at <= moment + MAX_AHEAD:
            continue
        with database.read() as connection:
            event = summary(connection, farms[row.id], moment)
        with database.write() as connection:
            ours = update(destinations).filter_by(id=row.id, summarised_at=row.summarised_at)
            if connection.execute(ours.values(summarised_at=moment)).rowcount:
                queue_summary(connection, row.id, event)


def last_time(hour: int, zone: ZoneInfo, moment: Micros) -> Micros:
    """When the clocks last showed that hour. If they showed it twice that day, the first time."""
    today = to_datetime(moment, zone).replace(hour=hour, minute=0, second=0, microsecond=0, fold=0)
    return from_datetime(today if from_datetime(today) <= moment else today - timedelta(days=1))


def summary(connection: Connection, farms: Sequence[FarmRow], moment: Micros) -> Event:
    """The farm with the worst pen comes first."""
    theirs = pens.c.farm_id.in_([farm.id for farm in farms]) & ~pens.c.removed
    found = pens_now(connection, pens_where(connection, theirs), moment)
    found.sort(key=lambda each: worst_first(each.standing))
    by_farm = defaultdict(list)
    for each in found:
        by_farm[each.pen.farm].append(each)
    worst = [each.pen.farm for each in found if each.standing.concern]
    return {
        "type": "summary",
        "time": to_datetime(moment).isoformat(timespec="seconds"),
        "totals": _totals(found),
        "farms": [
            {
                "farm": farm_name(farm),
                "totals": _totals(by_farm[farm]),
                "pens": [_pen(each) for each in by_farm[farm] if each.standing.concern],
            }
            for farm in dict.fromkeys([*worst, *(farm.name for farm in farms)])
        ],
    }


def _pen(each: PenNow) -> dict[str, Any]:
    name = pen_name(each.pen.farm, each.pen.name)
    return {"pen": name, "concern": each.standing.concern, **_figures(each.standing)}


def _totals(among: Sequence[PenNow]) -> list[dict[str, Any]]:
    states = ("counted_pens", "off_pens", "doubtful_pens", "unseen_pens", "paused_pens")
    return [
        _figures(total) | {state: getattr(total, state) for state in states}
        for total in head_counts(each.standing for each in among)
    ]


def _figures(of: Standing | HeadCount) -> dict[str, Any]:
    count = of.estimate.count if of.estimate else None
    return {"species": of.species, "count": count, "booked": of.booked, "difference": of.difference}
