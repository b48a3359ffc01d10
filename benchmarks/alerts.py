"""The count alert on simulated months, whose frames miss pigs as the starter does on real ones.

Each hour repeats one random run of 30 frames from a pen's `train` recording, so a huddle that
hides pigs lasts an hour. A pen's herd is the most pigs labelled in any one frame.
"""

import random
import statistics
import sys
from pathlib import Path

from barncount import Counter
from barncount.domain.alerts import PARTS, Bias, count_is_off
from barncount.domain.estimate import TYPICAL, quantile
from barncount.domain.farm import DEFAULT_ALERT_AFTER_SECONDS
from barncount_training.datasets.dataset import Reading, read_dataset

RUN, MONTHS, TRIALS, MONTH, WEEK = 30, 200, 200, 30 * 24, 7 * 24
SPANS = (3, DEFAULT_ALERT_AFTER_SECONDS // 3600, 12)


class Pen:
    """Hours of counts. Its hand count comes in the middle of its first two spans."""

    def __init__(self, counts: list[int], herd: int, span: int, verified: bool, seed: int) -> None:
        self._counts, self._herd, self._span, self._rng = counts, herd, span, random.Random(seed)
        self._hours: list[list[int]] = []
        for _ in range(2 * span):
            self._live(lost=0)
        self._bias = Bias(herd, self._estimate(self._hours)) if verified else None

    def an_hour_later(self, lost: int = 0) -> bool | None:
        self._live(lost)
        last, part = self._hours[-self._span :], self._span // PARTS
        parts = [self._estimate(last[start : start + part]) for start in range(0, self._span, part)]
        return count_is_off(parts, [self._herd], self._herd, self._bias)

    def _live(self, lost: int) -> None:
        start, left = self._rng.randrange(len(self._counts) - RUN), 1 - lost / self._herd
        self._hours.append([round(each * left) for each in self._counts[start : start + RUN]])

    def _estimate(self, hours: list[list[int]]) -> int:
        return quantile([each for hour in hours for each in hour], TYPICAL)


def false_alerts(pen: Pen) -> int:
    opened, is_open = 0, False
    for verdict in (pen.an_hour_later() for _ in range(MONTH)):
        opened += verdict is True and not is_open
        is_open = is_open if verdict is None else verdict
    return opened


def hours_to_notice(pen: Pen, lost: int) -> int:
    return next((hour for hour in range(1, WEEK) if pen.an_hour_later(lost)), WEEK)


def report(counts: list[int], herd: int, span: int, verified: bool) -> None:
    def pens(number: int) -> list[Pen]:
        return [Pen(counts, herd, span, verified, seed) for seed in range(number)]

    false = statistics.mean(map(false_alerts, pens(MONTHS)))
    for lost in range(1, herd):
        hours = [hours_to_notice(pen, lost) for pen in pens(TRIALS)]
        if sum(each <= 24 for each in hours) >= 0.9 * TRIALS:
            break
    print(
        f"  {span:2} h, {'verified' if verified else 'unverified':10}: {false:.2f} false alerts a "
        f"month; a loss of {lost} is noticed within a day in 9 of 10, "
        f"in {statistics.median(hours):g} h as a rule"
    )


for site in ("pen-crowded", "pen-oblique"):
    labels = Path(sys.argv[1], "pigs", site, "train.json")
    examples = read_dataset(labels, "pig", Reading()).examples("unsplit")
    counted = [result.count or 0 for result in Counter("pig").count_paths(e.path for e in examples)]
    most = max(len(example.boxes) for example in examples)
    print(f"{site}, {most} pigs")
    for hours in SPANS:
        for is_verified in (False, True):
            report(counted, most, hours, is_verified)
