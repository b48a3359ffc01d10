"""A pen's counts frame by frame, and the frames that stand for an hour or a day."""

from collections.abc import Sequence
from dataclasses import replace

from barncount.client.wire import STATUSES, timestamp
from barncount.domain.book import Entry, balance_at
from barncount.domain.estimate import estimate_day, estimate_pen
from barncount.domain.inventory import hour_window
from barncount.domain.names import camera_name
from barncount.domain.pauses import PAUSED
from barncount.domain.times import Micros
from barncount.server.services.aggregation.rollups import LONGEST_DAY, list_hours
from barncount.server.store.counts import FrameCount, PenCounts, frame_counts
from barncount.server.store.database import Database
from barncount.server.store.lookup import PenRow, view_revisions
from barncount.v1 import aggregation_pb2 as pb


def frame_message(farm: str, book: Sequence[Entry], row: FrameCount) -> pb.FrameCount:
    # A frame is counted for a camera's other pens while one of them is paused.
    if row.status == "counted" and row.animals is None:
        row = replace(row, status="unusable", reason=PAUSED)
    return pb.FrameCount(
        camera=camera_name(farm, row.camera),
        capture_time=timestamp(row.captured_at),
        status=STATUSES[row.status],
        reason=row.reason or "",
        count=row.animals,
        low=row.low,
        high=row.high,
        floor=row.floor,
        model=row.model,
        view_revision=row.revision,
        expected_count=balance_at(book, row.captured_at),
    )


def typical_frames(database: Database, pen: PenRow, start: Micros, end: Micros) -> list[FrameCount]:
    """Of the hour that gave the day its count, each view's frame nearest to that view's estimate.

    Of equals it takes the latest, whose picture is kept longest.
    """
    hours = [hour for hour, _ in list_hours(database, pen, start, end, LONGEST_DAY).found]
    if not hours:
        return []
    count = estimate_day([hour.estimate for hour in hours]).count
    hour = min(reversed(hours), key=lambda hour: abs(hour.estimate.count - count)).start
    found = []
    with database.read() as connection:
        counts = PenCounts(connection, pen.id, after=hour - 1)
        revisions = view_revisions(connection, "pen", [pen.id])[pen.id]
        if not (window := hour_window(counts, revisions, hour)):
            return []
        frames = counts.between(hour - 1, window.end)
        for view, own in window.seen.items():
            if not (in_view := estimate_pen({replace(view, floor_area_m2=None): own})):
                continue
            _, at = max(
                (-abs(round(each.animals) - in_view.count), at)
                for view_id, at, each in frames
                if view_id == view.id
            )
            found += frame_counts(connection, pen.id, (at, view.id - 1), (at, view.id + 1), 1)
    return found
