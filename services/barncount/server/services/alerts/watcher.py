"""Check each farm in turn, with the same few queries for any size. Replicas share the farms."""

from collections import defaultdict

from sqlalchemy import func, select, update

from barncount.common.fields import last_part
from barncount.domain.times import MINUTE, SECOND, Micros, find_zone, now
from barncount.domain.trust import assess
from barncount.server.services.alerts.biases import Biases, outlines_of
from barncount.server.services.alerts.findings import camera_findings, doubt_findings
from barncount.server.services.alerts.herds import Herd, periods_of
from barncount.server.services.alerts.house_findings import house_findings
from barncount.server.services.alerts.live_counts import LiveReader
from barncount.server.services.alerts.small_losses import SmallLosses
from barncount.server.services.alerts.turning import changes_to, save_changes
from barncount.server.store.alerts import unresolved
from barncount.server.store.counts import inventories_of
from barncount.server.store.database import Database, lock
from barncount.server.store.deadlines import is_due
from barncount.server.store.lookup import FarmRow, pens_of_farm, view_revisions
from barncount.server.store.schema.alerts import watches
from barncount.server.store.schema.farms import farms, pens
from barncount.server.store.trust import latest_levels, note_levels, witnesses_of

_LONGEST_REST, _CHECKS_A_SPAN = 2 * MINUTE, 12
_SHORTEST_SPAN = select(func.min(pens.c.alert_after_seconds)).where(~pens.c.removed)


def watch_next_farm(database: Database) -> bool:
    """Returns whether one was due."""
    its_turn = is_due(watches.c.due_at, _LONGEST_REST)
    due = select(farms).join(watches, watches.c.farm_id == farms.c.id).where(its_turn)
    with database.read() as connection:
        if not (row := connection.execute(due.order_by(watches.c.due_at).limit(1)).first()):
            return False
        span = connection.scalar(_SHORTEST_SPAN.where(pens.c.farm_id == row.id))
    rest = min(_LONGEST_REST, span * SECOND // _CHECKS_A_SPAN) if span else _LONGEST_REST
    with database.write() as connection:
        turn = update(watches).filter_by(farm_id=row.id).where(its_turn)
        is_ours = connection.execute(turn.values(due_at=now() + max(SECOND, rest))).rowcount
    if is_ours:
        check_for_alerts(database, FarmRow(*row), now())
    return True


def check_for_alerts(database: Database, farm: FarmRow, moment: Micros) -> None:
    with database.read() as connection:
        watched = [pen for pen in pens_of_farm(connection, farm) if not pen.pause.covers(moment)]
        ids, zone = [pen.id for pen in watched], find_zone(farm.time_zone)
        reader = LiveReader(connection, view_revisions(connection, "pen", ids), moment)
        inventories = inventories_of(connection, watched, reader.revisions, moment)
        witnesses, outlines = witnesses_of(connection, ids), outlines_of(connection, ids)
        biases = Biases(reader, watched, outlines, inventories)
        losses = SmallLosses(reader, watched, outlines, biases.by_pen)
        rows, open_kinds = unresolved(connection, farm.id), defaultdict(set)
        for row in rows:
            open_kinds[last_part(row.subject)].add(row.kind)

        herds, findings = [], list(camera_findings(connection, farm, watched, moment))
        findings += house_findings(connection, watched, moment)
        for pen in watched:
            inventory, bias = inventories[pen.id], biases.by_pen[pen.id]
            level = assess(inventory, witnesses[pen.id], bias, zone).level
            short = losses.of(pen.id)
            herds.append(Herd(pen, inventory, bias, level, short, open_kinds[pen.name]))
            findings += doubt_findings(pen, witnesses[pen.id], bias)
        periods = reader.read([herd.pen for herd in herds if herd.may_change], periods_of)
        for herd in herds:
            findings += herd.findings(periods.get(herd.pen.id))
        known = latest_levels(connection, ids)
    levels = {h.pen.id: h.trust for h in herds if h.trust != known.get(h.pen.id, "unchecked")}
    if levels or biases.has_changed or losses.has_changed or changes_to(rows, findings, moment):
        with database.write() as connection:
            lock(connection, f"alerts of {farm.id}")
            biases.save(connection)
            note_levels(connection, levels, moment)
            losses.save(connection)
            # Read again, as another replica may have checked the farm meanwhile.
            changes = changes_to(unresolved(connection, farm.id), findings, moment)
            save_changes(connection, farm.id, changes)
