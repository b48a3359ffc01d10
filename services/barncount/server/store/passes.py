"""Which of a frame's results is shown: its newest active recount, or else the live one."""

from collections.abc import Collection

from sqlalchemy import ColumnElement, Connection, and_, bindparam, exists, or_, select

from barncount.server.store.schema.columns import LIVE
from barncount.server.store.schema.frames import counts, results
from barncount.server.store.schema.tasks import recounts

_NO_LIMIT = 2**62


def _takes_part(recount: ColumnElement[int], active: ColumnElement[bool]) -> ColumnElement[bool]:
    """To compare recount N, history is read with `before=N`, and then with `also=N` too."""
    return or_(
        active & (recount < bindparam("before", _NO_LIMIT)), recount == bindparam("also", -1)
    )


def _shown(
    row: ColumnElement[int], frame: ColumnElement[int], *same: ColumnElement[bool]
) -> ColumnElement[bool]:
    later = results.alias("later")
    takes_part = _takes_part(recounts.c.id, recounts.c.active)
    is_active = exists().where(recounts.c.id == row, takes_part)
    is_replaced = exists().where(
        later.c.frame_id == frame, later.c.pass_id > row, recounts.c.id == later.c.pass_id
    )
    return and_(or_(row == LIVE, is_active), ~is_replaced.where(takes_part, *same))


# A recount of one pen leaves the other pens in its frames as they were.
SHOWN_COUNTS = _shown(
    counts.c.pass_id,
    counts.c.frame_id,
    recounts.c.pen_id.is_(None) | (recounts.c.pen_id == counts.c.pen_id),
)
SHOWN_RESULTS = _shown(results.c.pass_id, results.c.frame_id)


def shown_passes(
    connection: Connection, found: Collection[tuple[int, int]], pen_id: int | None, **passes: int
) -> dict[int, int]:
    """The same choice for packed frames, from each result's frame id and pass id.

    With a pen it is that of `SHOWN_COUNTS`, and without one that of `SHOWN_RESULTS`.
    """
    taking_part = {LIVE}
    if others := {pass_id for _, pass_id in found} - taking_part:
        query = select(recounts.c.id, recounts.c.pen_id).where(recounts.c.id.in_(others))
        rows = connection.execute(
            query.where(_takes_part(recounts.c.id, recounts.c.active)), passes
        )
        taking_part |= {row.id for row in rows if pen_id is None or row.pen_id in (None, pen_id)}
    return {frame_id: pass_id for frame_id, pass_id in sorted(found) if pass_id in taking_part}
