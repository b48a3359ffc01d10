"""The counts in packs that history shows. Readers merge them with those that are still rows."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from sqlalchemy import BigInteger, Connection, Text, cast, func, select

from barncount.domain.times import Micros
from barncount.server.store.bulk import listed_rows
from barncount.server.store.packs import Pack, hour_of, hours_where
from barncount.server.store.passes import shown_passes
from barncount.server.store.schema.farms import views
from barncount.server.store.schema.frames import counts, packs, results, view_packs

Span: TypeAlias = tuple[int, Micros, Micros]
"""A pen's id, and the times after which and until which its counts are wanted."""
_OF_COUNT = ("captured_at", "view_id", "animals", "fractional", "low", "high", "hidden")
_OF_RESULT = ("status", "reason", "model")

_spans = listed_rows("spans", **dict.fromkeys(("place", "pen_id", "after", "until"), BigInteger))
_in_span = view_packs.c.hour.between(hour_of(_spans.c.after + 1), _spans.c.until)
_usable = view_packs.c.last_usable.is_not(None)
_KEY = ("camera_id", "hour", "id")
# Subqueries, unlike joins, leave the planner no way round the indexes.
_camera, _hour, _id = (cast(view_packs.c[name], Text) for name in _KEY)
_keys = select(func.aggregate_strings(_camera + " " + _hour + " " + _id, ","))
_KEYS = select(
    _spans.c.place, _keys.where(view_packs.c.pen_id == _spans.c.pen_id, _in_span).scalar_subquery()
)
_wanted = listed_rows("packs", **dict.fromkeys(("place", *_KEY), BigInteger))
_pack = select(packs).where(*(packs.c[name] == _wanted.c[name] for name in _KEY))
_PACKS = select(
    _wanted, *(_pack.with_only_columns(c).label(c.name) for c in packs.c["arrived_at", "content"])
)
_newest = (
    select(view_packs)
    .where(view_packs.c.view_id == views.c.id, _in_span, _usable)
    .order_by(view_packs.c.hour.desc(), view_packs.c.last_usable.desc(), view_packs.c.id)
    .limit(1)
)
_NEWEST = select(
    _spans.c.place,
    views.c.id,
    _newest.with_only_columns(view_packs.c.last_usable).scalar_subquery(),
    _newest.with_only_columns(view_packs.c.is_certain).scalar_subquery(),
).join_from(_spans, views, views.c.pen_id == _spans.c.pen_id)


class PackedCount(NamedTuple):
    captured_at: Micros
    view_id: int
    animals: int | None
    fractional: float | None
    low: int | None
    high: int | None
    hidden: float | None
    status: str
    reason: str | None
    model: str


def packed_counts(
    connection: Connection, spans: Sequence[Span], passes: Mapping[str, int]
) -> list[list[PackedCount]]:
    """Those of each span, in any order. `passes` has the parameters of store.passes."""
    found: list[list[PackedCount]] = [[] for _ in spans]
    wanted = [
        (place, *map(int, key.split()))
        for place, keys in connection.execute(_KEYS, _numbered(spans))
        for key in (set(keys.split(",")) if keys else ())
    ]
    for row in connection.execute(_PACKS, {"packs": wanted}).all() if wanted else ():
        found[row.place] += _shown(connection, Pack.of(row), spans[row.place], passes)
    return found


def packed_in_order(
    connection: Connection,
    span: Span,
    passes: Mapping[str, int],
    newest_first: bool,
    usable_view: int | None = None,
) -> Iterator[PackedCount]:
    """By capture time and view. Each hour is read only when it is reached."""
    pen_id, after, until = span
    own = [view_packs.c.view_id == usable_view, _usable] if usable_view else []
    own.append(view_packs.c.pen_id == pen_id)
    for start, end in hours_where(connection, view_packs, own, after + 1, until, newest_first):
        (found,) = packed_counts(connection, [(pen_id, start - 1, end)], passes)
        for count in sorted(found, key=lambda count: count[:2], reverse=newest_first):
            if not usable_view or (count.view_id == usable_view and count.animals is not None):
                yield count


def newest_packed(
    connection: Connection, spans: Sequence[Span], passes: Mapping[str, int]
) -> Iterator[tuple[int, int, Micros]]:
    """A span's place, a view, and the time of its last usable count. Few need a pack opened."""
    for place, view_id, last, is_certain in connection.execute(_NEWEST, _numbered(spans)).all():
        _, after, until = spans[place]
        if last is None or last <= after:
            continue
        if is_certain and last <= until:
            yield place, view_id, last
        elif count := next(packed_in_order(connection, spans[place], passes, True, view_id), None):
            yield place, view_id, count.captured_at


def packed_hours(connection: Connection, pen_id: int) -> list[Micros]:
    return list(connection.scalars(select(view_packs.c.hour).filter_by(pen_id=pen_id).distinct()))


def _numbered(spans: Sequence[Span]) -> dict[str, list[tuple[int, ...]]]:
    return {"spans": [(place, *span) for place, span in enumerate(spans)]}


def _shown(
    connection: Connection, pack: Pack, span: Span, passes: Mapping[str, int]
) -> Iterator[PackedCount]:
    pen_id, after, until = span
    keys = list(pack.columns(results, "frame_id", "pass_id"))
    shown = shown_passes(connection, keys, pen_id, **passes)
    outcomes = dict(zip(keys, pack.columns(results, *_OF_RESULT), strict=True))
    owners = pack.columns(counts, "pen_id", "frame_id", "pass_id")
    for (pen, frame, pass_id), figures in zip(
        owners, pack.columns(counts, *_OF_COUNT), strict=True
    ):
        if after < figures[0] <= until and pen == pen_id and shown[frame] == pass_id:
            yield PackedCount._make(figures + outcomes[frame, pass_id])
