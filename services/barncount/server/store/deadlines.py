"""Deadlines that survive a clock which was ahead when they were set."""

from sqlalchemy import ColumnElement

from barncount.domain.times import HOUR, MAX_AHEAD, Micros, now

_LONGEST_LEASE = 4 * HOUR  # A training run's, with LEASE_SECONDS at its limit.


def is_due(
    deadline: ColumnElement[Micros], longest: Micros = _LONGEST_LEASE
) -> ColumnElement[bool]:
    """It has passed, or it is further ahead than the `longest` wait that is ever set."""
    return ~deadline.between(now(), now() + longest + MAX_AHEAD)
