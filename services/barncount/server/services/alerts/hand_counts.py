"""A pen's last hand count, beside what the camera counted of the same herd."""

from collections import defaultdict
from collections.abc import Sequence

from barncount.domain.alerts import Bias
from barncount.domain.book import Entry
from barncount.domain.inventory import stale_after
from barncount.domain.times import FOREVER, SECOND, Micros
from barncount.server.services.alerts.live_counts import LiveCounts

_FEWEST_FRAMES = 3
_SAME_HERD = 0.08


def find_bias(live: LiveCounts, book: Sequence[Entry]) -> Bias | None:
    """None without a hand count, or where the model, a view or the whole herd has changed since."""
    counted = [n for n, entry in enumerate(book) if entry.kind == "hand_count"]
    if not counted:
        return None
    (*earlier, entry), later = book[: counted[-1] + 1], book[counted[-1] + 1 :]
    if later and any(each.balance == 0 for each in (entry, *later)):
        return None
    end = min([entry.at + live.span, *(each.at for each in later)])
    start = _since_the_herd_changed(live, earlier, entry, end)
    if (window := live.window(start, end)) is None:
        return None
    newest = live.newest()
    same_model = live.after(start).models(end) == live.after(newest - 1).models(newest)
    if not (same_model and all(view.until == FOREVER for view in window.seen)):
        return None
    return Bias(entry.animals or 0, window.estimate.count, entry.at)


def _since_the_herd_changed(
    live: LiveCounts, earlier: Sequence[Entry], entry: Entry, end: Micros
) -> Micros:
    """Animals may leave unbooked, or hours after they are booked, so the book alone can't say.

    The frames from the hand count on are safe. Earlier ones are added only where neither the book
    nor the camera shows a change.
    """
    before = [None, *(each.balance for each in earlier)]
    changes = (e.at for e, was in zip(earlier, before, strict=False) if _changes_the_herd(e, was))
    earliest = max([entry.at - live.span, *changes])
    start = _with_a_few_frames(live, earliest, entry.at, end)
    if before[-1] != entry.animals:
        if start >= entry.at - 1:
            return start
        # The stand-ins are few. The rest of their window steadies them, as it does the inventory.
        earliest = max(earliest, start - live.pen.window_seconds * SECOND)
    then, now = live.window(earliest, start), live.window(start, end)
    if not (then and now):
        return start
    is_same = abs(then.estimate.count - now.estimate.count) <= _SAME_HERD * now.estimate.count
    return earliest if is_same else start


def _with_a_few_frames(live: LiveCounts, earliest: Micros, at: Micros, end: Micros) -> Micros:
    """Until a few frames have followed the hand count, the last ones before it stand in."""
    patience = stale_after(live.pen.window_seconds * SECOND)
    times = defaultdict(list)
    for view_id, captured_at, *_ in live.after(earliest).between(
        at - patience, min(end, at + patience)
    ):
        times[view_id].append(captured_at)
    return min([at, *(sorted(own)[-_FEWEST_FRAMES:][0] for own in times.values())]) - 1


def _changes_the_herd(entry: Entry, balance_before: int | None) -> bool:
    if entry.kind in ("hand_count", "stated"):
        return balance_before not in (None, entry.balance)
    return True
