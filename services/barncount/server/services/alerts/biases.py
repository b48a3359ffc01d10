"""Keep each pen's bias up to date. It takes hours of counts, so it is worked out only if needed."""

import hashlib
from collections.abc import Mapping, Sequence
from operator import methodcaller
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, case, func, select, update

from barncount.domain.alerts import Bias
from barncount.domain.inventory import Inventory
from barncount.domain.times import DAY, MINUTE, Micros
from barncount.server.services.alerts.hand_counts import find_bias
from barncount.server.services.alerts.live_counts import LiveReader, span_of
from barncount.server.store.counts import read_together
from barncount.server.store.database import upsert
from barncount.server.store.lookup import PenRow, view_revisions
from barncount.server.store.schema.alerts import bias_inputs
from barncount.server.store.schema.book import entries
from barncount.server.store.schema.columns import LIVE
from barncount.server.store.schema.farms import pens

_FEW = 10
_theirs = entries.c.pen_id.in_(bindparam("ids", expanding=True))
_counted = (
    select(entries.c.pen_id, func.max(entries.c.at).label("at"))
    .where(_theirs, entries.c.kind == "hand_count")
    .group_by(entries.c.pen_id)
    .subquery()
)
_bears_on_bias = (entries.c.at - _counted.c.at <= DAY) | (entries.c.balance == 0)
_OUTLINES = (
    select(entries.c.pen_id, func.max(entries.c.at), func.max(_counted.c.at))
    .add_columns(func.sum(case((_bears_on_bias, entries.c.id))))
    .outerjoin_from(entries, _counted, _counted.c.pen_id == entries.c.pen_id)
    .where(_theirs)
    .group_by(entries.c.pen_id)
)
_DIGESTS = select(bias_inputs).where(bias_inputs.c.pen_id.in_(bindparam("ids", expanding=True)))


class BookOutline(NamedTuple):
    last_at: Micros = 0
    hand_counted_at: Micros | None = None
    checksum: int | None = None
    """Of the entries up to a day after that hand count, and of those that emptied the pen."""


def outlines_of(connection: Connection, ids: Sequence[int]) -> dict[int, BookOutline]:
    found = {pen: BookOutline(*rest) for pen, *rest in connection.execute(_OUTLINES, {"ids": ids})}
    return dict.fromkeys(ids, BookOutline()) | found


class Biases:
    """For one check of a farm."""

    def __init__(
        self,
        reader: LiveReader,
        watched: Sequence[PenRow],
        outlines: Mapping[int, BookOutline],
        inventories: Mapping[int, Inventory],
    ) -> None:
        counted = [pen for pen in watched if outlines[pen.id].hand_counted_at or pen.bias]
        self._digests = _changed_digests(reader, counted, outlines, inventories) if counted else {}
        stale = [pen for pen in counted if pen.id in self._digests]
        self._new = reader.read(stale, find_bias)
        self.by_pen = {pen.id: pen.bias for pen in watched} | self._new

    @property
    def has_changed(self) -> bool:
        return bool(self._new)

    def save(self, connection: Connection) -> None:
        if self.has_changed:
            _store(connection, self._new)
            new = upsert(connection, bias_inputs)
            connection.execute(
                new.on_conflict_do_update(
                    index_elements=["pen_id"], set_=dict(new.excluded.items())
                ),
                [{"pen_id": pen, "digest": digest} for pen, digest in self._digests.items()],
            )


def renew_biases(connection: Connection, changed: Sequence[PenRow], moment: Micros) -> None:
    """For pens whose books have just changed, so that a hand count shows at once.

    The many pens of an import are left to the next check, which holds no lock while it reads.
    """
    if 0 < len(changed) <= _FEW:
        revisions = view_revisions(connection, "pen", [pen.id for pen in changed])
        _store(connection, LiveReader(connection, revisions, moment).read(changed, find_bias))


def _store(connection: Connection, biases: Mapping[int, Bias | None]) -> None:
    rows = [
        {
            "pen": pen_id,
            "by_hand": bias and bias.by_hand,
            "by_camera": bias and bias.by_camera,
            "hand_counted_at": bias and bias.at,
        }
        for pen_id, bias in sorted(biases.items())
    ]
    connection.execute(update(pens).where(pens.c.id == bindparam("pen")), rows)


def _changed_digests(
    reader: LiveReader,
    counted: Sequence[PenRow],
    outlines: Mapping[int, BookOutline],
    inventories: Mapping[int, Inventory],
) -> dict[int, str]:
    connection, changed = reader.connection, {}
    newest = [inventories[pen.id].as_of or 0 for pen in counted]
    readings = [
        (pen.id, at - 1, methodcaller("models", at))
        for pen, at in zip(counted, newest, strict=True)
    ]
    models = read_together(connection, readings, before=LIVE)
    rows = connection.execute(_DIGESTS, {"ids": [pen.id for pen in counted]})
    known = {row.pen_id: row.digest for row in rows}
    for pen, seen_at, model in zip(counted, newest, models, strict=True):
        book, span = outlines[pen.id], span_of(pen)
        at = book.hand_counted_at or 0
        views = [(view.id, view.until) for view in reader.revisions[pen.id]]
        frames = "all" if seen_at >= at + span else _stage(seen_at - at)
        # Its age is there for the frames that arrive late, as after a gateway's link was down.
        inputs = book.checksum, at, pen.booked == 0, views, model, span, pen.window_seconds, frames
        digest = hashlib.sha256(repr((inputs, _stage(reader.moment - at))).encode()).hexdigest()
        if digest != known.get(pen.id):
            changed[pen.id] = digest
    return changed


def _stage(age: Micros) -> int:
    """It changes all the time for ten minutes, and then each time that the age doubles."""
    return age if age < 10 * MINUTE else (age // MINUTE).bit_length()
