"""The count alert on simulated months, whose frames miss animals as the starters do on real ones.

Usage: benchmarks/run alerts DATA. Each hour repeats one random run of 30 frames of a pen, so a
huddle lasts an hour. Where a pen has two recordings, one is its day and the other its night.
"""

import random
import sys
from functools import cache
from pathlib import Path
from statistics import median

from recordings import VIEW, Pen, count_of, pens

from barncount.domain.alerts import PARTS, Bias, count_is_off
from barncount.domain.estimate import Count, estimate_pen, mean_in_view
from barncount.domain.losses import KEPT, shortfall
from barncount.domain.times import HOUR

RUN, SPAN, MONTHS, TRIALS = 30, 6, 50, 100
PART, DAY, WEEK, MONTH = SPAN // PARTS, 24, KEPT // HOUR, 30 * 24
MOODS = (0, 0.01)
"""The standard deviation by which whole days differ. The recordings are too short to show it."""


class Life:
    """A pen's hours. It begins with a hand count, if it is verified, and a week of history."""

    def __init__(self, pen: Pen, verified: bool, mood: float, seed: int) -> None:
        self._herd, self._mood, self._rng = pen.herd, mood, random.Random(seed)
        self._runs = runs_of(pen.name)
        self._hours: list[list[Count]] = []
        self._shares: list[tuple[int, float]] = []
        self._parts: dict[int, int] = {}
        for _ in range(WEEK):
            self._live(lost=0)
        self._bias = Bias(pen.herd, estimate(self._hours[:SPAN])) if verified else None

    def an_hour_later(self, lost: int = 0) -> bool | None:
        self._live(lost)
        end = len(self._hours)
        parts = [self._part(start) for start in range(end - SPAN, end, PART)]
        short = None
        if self._bias and self._bias.agrees:
            short = shortfall(self._shares[-WEEK:], end * HOUR, self._herd)
        return count_is_off(parts, [self._herd], self._herd, self._bias, short)

    def _part(self, start: int) -> int:
        if start not in self._parts:
            self._parts[start] = estimate(self._hours[start : start + PART])
        return self._parts[start]

    def _live(self, lost: int) -> None:
        hour = len(self._hours)
        if hour % DAY == 0:
            self._today = self._rng.gauss(1, self._mood)
        left = self._today * (1 - lost / self._herd)
        run = self._rng.choice(self._runs[hour // (DAY // 2) % len(self._runs)])
        if left != 1:
            run = [Count(c.animals * left, hidden=(c.hidden or 0) * left) for c in run]
        self._hours.append(run)
        self._shares.append((hour * HOUR, mean_in_view({VIEW: self._hours[-1]}) / self._herd))


@cache
def runs_of(name: str) -> list[list[list[Count]]]:
    counts = [[*map(count_of, recording)] for recording in PENS[name].recordings]
    return [[own[n : n + RUN] for n in range(max(1, len(own) - RUN + 1))] for own in counts]


def estimate(hours: list[list[Count]]) -> int:
    return estimate_pen({VIEW: [each for hour in hours for each in hour]}).count


def false_alerts(life: Life) -> int:
    opened, is_open = 0, False
    for verdict in (life.an_hour_later() for _ in range(MONTH)):
        opened += verdict is True and not is_open
        is_open = is_open if verdict is None else verdict
    return opened


def hours_to_notice(life: Life, lost: int) -> int:
    return next((hour for hour in range(1, DAY + 1) if life.an_hour_later(lost)), DAY + 1)


def report(pen: Pen, verified: bool, mood: float) -> None:
    false = sum(false_alerts(Life(pen, verified, mood, seed)) for seed in range(MONTHS)) / MONTHS
    print(f"  {'verified' if verified else 'unverified'}, days differing by {mood:.0%}: ", end="")
    print(f"{false:.2f} false alerts a month. Noticed within a day:", end="")
    for lost in range(1, pen.herd):
        hours = [hours_to_notice(Life(pen, verified, mood, seed), lost) for seed in range(TRIALS)]
        share = sum(each <= DAY for each in hours) / TRIALS
        print(f" {lost} lost in {share:.0%};", end="")
        if share >= 0.9:
            print(f" that takes {median(hours):g} h as a rule", flush=True)
            return


PENS = {pen.name: pen for pen in pens(Path(sys.argv[1]))}
for each in PENS.values():
    print(f"{each.name}: {each.herd} animals, by {each.recordings[0][0].model}")
    report(each, False, 0)
    for days_differ_by in MOODS:
        report(each, True, days_differ_by)
