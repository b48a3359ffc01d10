"""What one check finds of a farm's flocks: a crowd, or a lasting fall in activity or evenness."""

from collections.abc import Iterator, Mapping, Sequence
from typing import get_args

from sqlalchemy import Connection, select

from barncount.domain import names
from barncount.domain.behaviour import (
    FALL_HOURS,
    USUAL_DAYS,
    Crowd,
    Index,
    Snapshot,
    crowding,
    fall,
)
from barncount.domain.distribution import FEWEST_BIRDS, Sums, distribution_of
from barncount.domain.inventory import stale_after
from barncount.domain.times import DAY, FOREVER, HOUR, SECOND, Micros, find_zone, hour_start
from barncount.domain.views import ViewRevision
from barncount.server.services.alerts.findings import Evidence, Finding
from barncount.server.services.alerts.live_counts import hours_of
from barncount.server.store.floors import Hours, read_hours, read_minutes
from barncount.server.store.lookup import PenRow, view_revisions
from barncount.server.store.schema.farms import cameras
from barncount.server.store.schema.houses import floor_hours
from barncount.vision.floor_grid import Floor
from barncount.vision.zones import Zone

_DAYS_BACK = range(DAY, (USUAL_DAYS + 1) * DAY, DAY)
_ADVICE: dict[Index, str] = {
    "activity": "Check the birds' health, water, feed, air and light.",
    "evenness": "Look for draughts, wet litter, or a feed or water line that has stopped.",
}


def house_findings(
    connection: Connection, pens: Sequence[PenRow], moment: Micros
) -> Iterator[Finding]:
    """`pens` are of one farm, and leave out the paused ones."""
    if not (houses := [pen for pen in pens if pen.species == "chicken"]):
        return
    revisions = view_revisions(connection, "pen", [pen.id for pen in houses])
    current = {pen.id: [v for v in revisions[pen.id] if v.until == FOREVER] for pen in houses}
    ids = {view.id: view.camera_id for own in current.values() for view in own}
    query = select(cameras.c.id, cameras.c.name).where(cameras.c.id.in_(ids.values()))
    camera_names = {row.id: row.name for row in connection.execute(query)}
    this_hour = hour_start(moment, find_zone(houses[0].time_zone))
    last_hours = [this_hour - back * HOUR for back in range(FALL_HOURS, 0, -1)]

    def read(starts: list[Micros], maps: bool) -> Hours:
        own, when = floor_hours.c.view_id.in_(ids), floor_hours.c.start.in_(starts)
        return read_hours(connection, own, when, maps=maps)

    hours = read([hour - back for hour in last_hours for back in (0, *_DAYS_BACK)], maps=False)
    hours |= read([this_hour - back for back in _DAYS_BACK], maps=True)
    minutes = read_minutes(connection, ids)
    for pen in houses:
        views = current[pen.id]
        crowds = [
            (crowd, view, recent)
            for view in views
            if (recent := minutes.get(view.id))
            if (crowd := _crowd(pen, view, recent, _usual(pen, view, this_hour, hours), moment))
        ]
        yield _crowding(pen, crowds, camera_names)
        yield from _falls(pen, views, last_hours, hours)


def _usual(pen: PenRow, view: ViewRevision, hour: Micros, hours: Hours) -> list[Sums]:
    """That hour on the days before, as far as this flock was there."""
    starts = (hour - back for back in _DAYS_BACK if hour - back >= pen.pause.until)
    found = (hours.get((view.id, start)) for start in starts)
    return [sums for sums in found if sums and sums.birds >= FEWEST_BIRDS * sums.frames]


def _crowd(
    pen: PenRow, view: ViewRevision, recent: list[Snapshot], usual: list[Sums], moment: Micros
) -> Crowd | None:
    is_fresh = moment - recent[-1].captured_at <= stale_after(pen.window_seconds * SECOND)
    if not (is_fresh and hours_of(pen).open_for(moment, find_zone(pen.time_zone))):
        return None
    floor = Floor([Zone(pen.name, view.zone)] if view.zone else [], view.rectangle)
    return crowding(recent, [sums.peaks for sums in usual], floor)


def _crowding(
    pen: PenRow,
    crowds: Sequence[tuple[Crowd, ViewRevision, list[Snapshot]]],
    camera_names: Mapping[int, str],
) -> Finding:
    name = names.pen_name(pen.farm, pen.name)
    if not (found := [each for each in crowds if each[0].holds]):
        is_gone = {crowd.holds for crowd, *_ in crowds} == {False}
        return Finding("crowding", name, False if is_gone else None)
    crowd, view, recent = max(found, key=lambda each: each[0].birds - each[0].usual)
    camera = camera_names[view.camera_id]
    message = (
        f"About {crowd.birds:.0f} birds have been close together for minutes, at the {crowd.place} "
        f"of camera {camera}'s picture. At this hour that place holds up to {crowd.usual:.0f}."
    )
    picture = Evidence("The crowd", names.camera_name(pen.farm, camera), recent[-1].captured_at)
    return Finding("crowding", name, True, message, pictures=[picture])


def _falls(
    pen: PenRow, views: Sequence[ViewRevision], starts: Sequence[Micros], hours: Hours
) -> Iterator[Finding]:
    zone = find_zone(pen.time_zone)
    figures = [
        {
            view: [
                distribution_of(sums, view.floor_area_m2)
                for sums in (today, *_usual(pen, view, start, hours))
            ]
            for view in views
            if (today := hours.get((view.id, start))) and hours_of(pen).open_for(start, zone)
        }
        for start in starts
    ]
    for index in get_args(Index):
        holds, value, usual = fall(index, figures)
        message = (
            f"Its {index} has been low for {FALL_HOURS} hours. It is {value:.2f}, and is usually "
            f"{usual:.2f} at this hour. {_ADVICE[index]}"
        )
        yield Finding(index, names.pen_name(pen.farm, pen.name), holds, message)
