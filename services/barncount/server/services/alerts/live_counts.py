"""A pen's counts as its frames got them on arrival. Alerts never see a recount."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from barncount.domain.inventory import Window, last_complete
from barncount.domain.times import FOREVER, MAX_AHEAD, SECOND, CountingHours, Micros
from barncount.domain.views import ViewRevision
from barncount.server.store.counts import PenCounts
from barncount.server.store.lookup import PenRow
from barncount.server.store.schema.columns import LIVE


@dataclass(frozen=True)
class LiveCounts:
    connection: Connection
    pen: PenRow
    views: Sequence[ViewRevision]
    moment: Micros

    @property
    def span(self) -> Micros:
        """How far back an alert looks. Half of short counting hours, or it would never fit."""
        most = hours_of(self.pen).length // 2 if self.pen.counting_hours else FOREVER
        return min(self.pen.alert_after_seconds * SECOND, most)

    def after(self, moment: Micros) -> PenCounts:
        return PenCounts(self.connection, self.pen.id, moment, before=LIVE)

    def newest(self) -> Micros:
        return self.after(-1).newest(self.moment + MAX_AHEAD) or 0

    def window(self, after: Micros, until: Micros) -> Window | None:
        return last_complete(self.after(after), self.views, until - after, until)


def hours_of(pen: PenRow) -> CountingHours:
    return CountingHours.parse(pen.counting_hours) or CountingHours()
