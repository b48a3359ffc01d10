"""Ways from a window's counts to the herd, and how far each is from it.

Usage: benchmarks/run estimators DATA
"""

import sys
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from statistics import fmean, pstdev

from recordings import VIEW, count_of, pens

from barncount.domain.estimate import TYPICAL, estimate_pen, quantile
from barncount.inference.result import Result
from barncount.vision.boxes import covered_shares, ious

WINDOW, SAME_PIG = 30, 0.3


def percentile(share: float) -> Callable[[list[Result]], float]:
    return lambda window: quantile([result.fractional_count for result in window], share)


def spread_out(window: list[Result]) -> float:
    """From the third of the frames in which the pigs overlap least."""
    ordered = sorted(window, key=lambda result: covered_shares(result.boxes).clip(0, 1).mean())
    return percentile(TYPICAL)(ordered[: len(window) // 3])


def carried_over(window: list[Result]) -> float:
    """Each frame also gets the pigs of the frame before that have no box near them now."""
    counts = [
        now.fractional_count + (ious(before.boxes, now.boxes).max(axis=1) < SAME_PIG).sum()
        for before, now in pairwise(window)
    ]
    return quantile(counts, TYPICAL)


def as_used(window: list[Result]) -> float:
    return estimate_pen({VIEW: [count_of(result) for result in window]}).count


ANY_SPECIES = {
    "70th percentile": percentile(0.7),
    "90th percentile": percentile(0.9),
    "as used": as_used,
}
PIGS_ONLY = {"spread out": spread_out, "carried over": carried_over}

for pen in pens(Path(sys.argv[1])):
    windows = [
        recording[start : start + WINDOW]
        for recording in pen.recordings
        for start in range(max(1, len(recording) - WINDOW + 1))
    ]
    print(f"{pen.name}: {pen.herd} animals, {len(windows)} windows, by {windows[0][0].model}")
    for name, estimate in (
        ANY_SPECIES | ({} if windows[0][0].boxes is None else PIGS_ONLY)
    ).items():
        errors = [round(estimate(window)) - pen.herd for window in windows]
        near = fmean(abs(error) <= 1 for error in errors)
        print(f"  {name:16} {fmean(errors):+.1f} ± {pstdev(errors):.1f}, within 1 in {near:.0%}")
