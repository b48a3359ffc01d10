"""Check each farm in turn, and open and resolve its alerts. Replicas share the farms."""

from collections.abc import Callable

from sqlalchemy import Connection, delete, insert, select, update

from barncount.domain.alerts import Bias
from barncount.domain.times import MINUTE, SECOND, Micros, find_zone, now
from barncount.domain.trust import Level, assess
from barncount.server.services.alerts.findings import (
    Finding,
    camera_findings,
    doubt_findings,
    herd_findings,
)
from barncount.server.services.alerts.hand_counts import find_bias
from barncount.server.services.alerts.live_counts import LiveCounts
from barncount.server.services.alerts.small_losses import SmallLosses
from barncount.server.services.alerts.webhooks import announce
from barncount.server.store.alerts import AlertRow, alerts_where, kind_columns
from barncount.server.store.book import entries_of
from barncount.server.store.counts import inventory_of
from barncount.server.store.database import Database, lock
from barncount.server.store.deadlines import is_due
from barncount.server.store.lookup import FarmRow, pens_of_farm, view_revisions
from barncount.server.store.schema.alerts import alerts, watches
from barncount.server.store.schema.farms import farms, pens
from barncount.server.store.trust import latest_levels, note_levels, witnesses_of

_LONGEST_REST, _CHECKS_A_SPAN = 2 * MINUTE, 12


def watch_next_farm(database: Database, on_change: Callable[[], None]) -> bool:
    """Returns whether one was due."""
    its_turn = is_due(watches.c.due_at, _LONGEST_REST)
    due = select(farms).join(watches, watches.c.farm_id == farms.c.id).where(its_turn)
    with database.read() as connection:
        if not (row := connection.execute(due.order_by(watches.c.due_at).limit(1)).first()):
            return False
        farm = FarmRow(*row)
        spans = [pen.alert_after_seconds * SECOND for pen in pens_of_farm(connection, farm)]
    rest = max(SECOND, min([_LONGEST_REST, *(span // _CHECKS_A_SPAN for span in spans)]))
    with database.write() as connection:
        turn = update(watches).filter_by(farm_id=farm.id).where(its_turn)
        is_ours = connection.execute(turn.values(due_at=now() + rest)).rowcount
    if is_ours and check_for_alerts(database, farm, now()):
        on_change()
    return True


def check_for_alerts(database: Database, farm: FarmRow, moment: Micros) -> bool:
    """Returns whether any alert opened or resolved."""
    findings: list[Finding] = []
    biases: dict[int, Bias | None] = {}
    levels: dict[int, Level] = {}
    with database.read() as connection:
        own = pens_of_farm(connection, farm)
        ids, zone = [pen.id for pen in own], find_zone(farm.time_zone)
        revisions, witnesses = view_revisions(connection, "pen", ids), witnesses_of(connection, ids)
        known = latest_levels(connection, ids)
        losses = SmallLosses(connection, ids, moment)
        watched = [pen for pen in own if not pen.pause.covers(moment)]
        for pen in watched:
            live, book = (
                LiveCounts(connection, pen, revisions[pen.id], moment),
                entries_of(connection, pen.id),
            )
            bias, inventory = (
                find_bias(live, book),
                inventory_of(connection, pen, live.views, moment),
            )
            level = assess(inventory, witnesses[pen.id], bias, zone).level
            findings += herd_findings(live, book, bias, level, losses.find(live, book, bias))
            findings += doubt_findings(pen, witnesses[pen.id], bias)
            biases |= {pen.id: bias} if bias != pen.bias else {}
            levels |= {pen.id: level} if level != known.get(pen.id, "unchecked") else {}
        findings += camera_findings(connection, farm, watched, moment)
        is_quiet = not _unresolved(connection, farm) and not any(each.holds for each in findings)
    if is_quiet and not (biases or levels or losses.has_changed):
        return False
    with database.write() as connection:
        lock(connection, f"alerts of {farm.id}")
        for pen_id, bias in biases.items():
            store_bias(connection, pen_id, bias)
        note_levels(connection, levels, moment)
        losses.save(connection)
        rows, changed = _unresolved(connection, farm), False
        for finding in findings:
            row = rows.pop((finding.kind, finding.subject), None)
            changed |= _update_alert(connection, farm, finding, row, moment)
        for row in rows.values():  # Its cause is gone, or its pen, camera or limit.
            changed |= _update_alert(
                connection, farm, Finding(row.kind, row.subject, False), row, moment
            )
    return changed


def store_bias(connection: Connection, pen_id: int, bias: Bias | None) -> None:
    by_hand, by_camera, at = (bias.by_hand, bias.by_camera, bias.at) if bias else (None,) * 3
    figures = {"by_hand": by_hand, "by_camera": by_camera, "hand_counted_at": at}
    connection.execute(update(pens).filter_by(id=pen_id).values(figures))


def _unresolved(connection: Connection, farm: FarmRow) -> dict[tuple[str, str], AlertRow]:
    rows = alerts_where(connection, alerts.c.farm_id == farm.id, alerts.c.resolved_at.is_(None))
    return {(row.kind, row.subject): row for row in rows}


def _update_alert(
    connection: Connection, farm: FarmRow, finding: Finding, row: AlertRow | None, moment: Micros
) -> bool:
    """Returns whether the alert opened or resolved."""
    shown = {
        "message": finding.message,
        "pictures": [*map(list, finding.pictures)] or None,
        "pens": [*finding.pens] or None,
    }
    if row is None:
        if not finding.holds:
            return False
        new = {"subject": finding.subject, **kind_columns(finding.kind), **shown}
        made = connection.scalars(
            insert(alerts).values(farm_id=farm.id, **new).returning(alerts.c.id)
        ).one()
        (row,) = alerts_where(connection, alerts.c.id == made)
    change, is_open = update(alerts).filter_by(id=row.id), row.opened_at is not None
    if finding.holds and shown != {name: getattr(row, name) for name in shown}:
        connection.execute(change.values(shown))
    if not (is_open or finding.holds):
        connection.execute(delete(alerts).filter_by(id=row.id))
        return False
    since = min(row.turning_since or moment, moment) if finding.holds is (not is_open) else None
    if since is None or moment - since < finding.hold:
        if since != row.turning_since:
            connection.execute(change.values(turning_since=since))
        return False
    connection.execute(
        change.values({"resolved_at" if is_open else "opened_at": moment, "turning_since": None})
    )
    announce(connection, "resolved" if is_open else "opened", row.id)
    return True
