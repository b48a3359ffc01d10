"""Three questions about usable counts, each asked of many spans in one query."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeAlias

from sqlalchemy import JSON, BigInteger, Connection, Select, func, select

from barncount.domain.estimate import Count
from barncount.domain.inventory import ViewCount
from barncount.domain.times import Micros
from barncount.server.store.bulk import listed_rows
from barncount.server.store.packed_counts import newest_packed, packed_counts
from barncount.server.store.passes import SHOWN_COUNTS
from barncount.server.store.schema.farms import views
from barncount.server.store.schema.frames import counts, results

Passes: TypeAlias = Mapping[str, int]
"""The parameters of store.passes, where they are not those that history shows."""
WITH_RESULTS = counts.join(
    results, (results.c.frame_id == counts.c.frame_id) & (results.c.pass_id == counts.c.pass_id)
)
# To make an array of values, and one of rows.
_JSON_FUNCTIONS = {
    "sqlite": (func.json_array, func.json_group_array),
    "postgresql": (func.json_build_array, func.json_agg),
}


class Span(NamedTuple):
    pen_id: int
    after: Micros
    until: Micros


def newest_by_view(
    connection: Connection, spans: Sequence[Span], passes: Passes
) -> list[dict[int, Micros]]:
    """For each span, the last capture time of each view that has a count in it."""
    found: list[dict[int, Micros]] = [{} for _ in spans]
    for place, view_id, captured_at in _ask(connection, "newest", spans, passes):
        if captured_at is not None:
            found[place][view_id] = captured_at
    for place, view_id, captured_at in newest_packed(connection, spans, passes):
        found[place][view_id] = max(captured_at, found[place].get(view_id, 0))
    return found


def counts_in(
    connection: Connection, spans: Sequence[Span], passes: Passes
) -> list[list[ViewCount]]:
    found = dict(_ask(connection, "counts", spans, passes))
    return [
        [
            (view, at, Count(n, low, high, hidden))
            for view, at, n, low, high, hidden in found[place] or ()
        ]
        + [
            (view, at, Count(animals if unrounded is None else unrounded, low, high, hidden))
            for at, view, animals, unrounded, low, high, hidden, *_ in packed
            if animals is not None
        ]
        for place, packed in enumerate(packed_counts(connection, spans, passes))
    ]


def models_in(connection: Connection, spans: Sequence[Span], passes: Passes) -> list[set[str]]:
    found = dict(_ask(connection, "models", spans, passes))
    return [
        {*(found[place] or ()), *(count.model for count in packed if count.animals is not None)}
        for place, packed in enumerate(packed_counts(connection, spans, passes))
    ]


def _ask(connection: Connection, query: str, spans: Sequence[Span], passes: Passes) -> list[Any]:
    numbered = [(place, *span) for place, span in enumerate(spans)]
    statement = _queries(connection.dialect.name)[query]
    return list(connection.execute(statement, {"spans": numbered, **passes}))


@cache
def _queries(dialect: str) -> dict[str, Select[Any]]:
    """A subquery for each span, unlike a join, leaves the planner no way round the indexes."""
    array, gather = _JSON_FUNCTIONS[dialect]
    spans = listed_rows("spans", **dict.fromkeys(("place", *Span._fields), BigInteger))
    spans = spans.prefix_with("MATERIALIZED")
    usable = (
        SHOWN_COUNTS,
        counts.c.animals.is_not(None),
        counts.c.captured_at > spans.c.after,
        counts.c.captured_at <= spans.c.until,
    )
    of_pen = counts.c.pen_id == spans.c.pen_id
    # A view's index has only the usable counts, so the frames of a dark pen are never read.
    newest = select(counts.c.captured_at).where(counts.c.view_id == views.c.id, *usable)
    newest = newest.order_by(counts.c.captured_at.desc()).limit(1)
    unrounded = func.coalesce(counts.c.fractional, counts.c.animals)
    figures = unrounded, counts.c.low, counts.c.high, counts.c.hidden
    rows = gather(array(counts.c.view_id, counts.c.captured_at, *figures), type_=JSON)
    models = select(gather(results.c.model.distinct(), type_=JSON)).select_from(WITH_RESULTS)
    return {
        "newest": select(spans.c.place, views.c.id, newest.scalar_subquery()).select_from(
            spans.outerjoin(views, views.c.pen_id == spans.c.pen_id)
        ),
        "counts": select(spans.c.place, select(rows).where(of_pen, *usable).scalar_subquery()),
        "models": select(spans.c.place, models.where(of_pen, *usable).scalar_subquery()),
    }
