"""From a check's findings to alerts that open, change their words, and resolve."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, delete, insert, update

from barncount.domain.times import Micros
from barncount.server.services.alerts.findings import Finding
from barncount.server.services.alerts.sending.events import Step, announce
from barncount.server.store.alerts import AlertRow
from barncount.server.store.schema.alerts import alerts

_CHANGING = ("message", "pictures", "pens", "turning_since", "opened_at", "resolved_at")


class Change(NamedTuple):
    finding: Finding
    row: AlertRow | None
    """None for a new one."""
    values: dict[str, Any] | None
    """None where a condition ended before it became an alert."""


def changes_to(
    rows: Sequence[AlertRow], findings: Iterable[Finding], moment: Micros
) -> list[Change]:
    """A row without a finding has lost its cause, or its pen, camera or limit."""
    stored = {(row.kind, row.subject): row for row in rows}
    found = {key: Finding(*key, holds=False) for key in stored}
    found |= {(finding.kind, finding.subject): finding for finding in findings}
    changes = []
    for key, finding in found.items():
        row = stored.get(key)
        old = row and {name: getattr(row, name) for name in _CHANGING}
        if (new := _next(old or dict.fromkeys(_CHANGING), finding, moment)) != old:
            changes.append(Change(finding, row, new))
    return changes


def _next(old: dict[str, Any], finding: Finding, moment: Micros) -> dict[str, Any] | None:
    is_open = old["opened_at"] is not None
    if not (is_open or finding.holds):
        return None
    new = old | {"turning_since": None}
    if finding.holds or (finding.holds is None and finding.always_worded):
        pictures, pens = [*map(list, finding.pictures)] or None, [*finding.pens] or None
        new |= {"message": finding.message, "pictures": pictures, "pens": pens}
    if finding.holds is not (not is_open):
        return new
    since = min(old["turning_since"] or moment, moment)
    if moment - since < finding.hold:
        return new | {"turning_since": since}
    return new | {"resolved_at" if is_open else "opened_at": moment}


def save_changes(connection: Connection, farm_id: int, changes: Sequence[Change]) -> None:
    added, changed, dropped = [], [], []
    events: dict[int, Step] = {}
    for finding, row, values in changes:
        if row and values is None:
            dropped.append(row.id)
        elif values and row is None:
            added.append({"subject": finding.subject, "kind": finding.kind, **values})
        elif row and values:
            changed.append({"alert": row.id, **values})
            if values["resolved_at"] or values["opened_at"] != row.opened_at:
                events[row.id] = "resolved" if values["resolved_at"] else "opened"
    if added:
        new = insert(alerts).values(farm_id=farm_id).returning(alerts.c.id, alerts.c.opened_at)
        events |= {row.id: "opened" for row in connection.execute(new, added) if row.opened_at}
    if changed:
        connection.execute(update(alerts).where(alerts.c.id == bindparam("alert")), changed)
    if dropped:
        connection.execute(delete(alerts).where(alerts.c.id.in_(dropped)))
    if events:
        announce(connection, farm_id, events)
