"""Candidate estimators on the pens' `train` recordings, by their labels and by the model's counts.

A pen's herd is taken to be the most pigs that are labelled in any one of its frames.
"""

import statistics
import sys
from functools import partial
from pathlib import Path

from barncount import Counter
from barncount.domain.estimate import quantile
from barncount_training.datasets.dataset import Reading, read_dataset

WINDOW, LEAVING = 30, 5
SHARES = {"median": 0.5, "70th percentile": 0.7, "90th percentile": 0.9, "highest": 1}
DAILY = {"median": partial(quantile, share=0.5), "mean": statistics.mean, "highest": max}


def windows(counts: list[int]) -> list[list[int]]:
    return [counts[start : start + WINDOW] for start in range(len(counts) - WINDOW + 1)]


def frames_to_follow(window: list[int], share: float) -> int:
    """Until the estimate has fallen by most of the pigs that leave."""
    series = window + [count - LEAVING for count in window]
    estimates = [quantile(part, share) for part in windows(series)]
    return next(n for n, estimate in enumerate(estimates) if estimates[0] - estimate >= LEAVING - 1)


def report(counts: list[int], herd: int) -> None:
    for name, share in SHARES.items():
        errors = [quantile(window, share) - herd for window in windows(counts)]
        lag = statistics.mean(frames_to_follow(window, share) for window in windows(counts))
        print(
            f"    {name:16} bias {statistics.mean(errors):+.2f}, "
            f"deviation {statistics.pstdev(errors):.2f}, follows in {lag:.0f} frames"
        )
    # Separate windows stand in for hours. In the last of them, a visitor is taken for three pigs.
    hours = [quantile(window, SHARES["70th percentile"]) for window in windows(counts)[::WINDOW]]
    for name, daily in DAILY.items():
        calm, disturbed = daily(hours) - herd, daily([*hours[:-1], hours[-1] + 3]) - herd
        print(f"    daily {name:10} error {calm:+.2f}, or {disturbed:+.2f} with one wrong hour")


def main(data: Path) -> None:
    counter = Counter("pig")
    for site in ("pen-crowded", "pen-oblique"):
        examples = read_dataset(data / "pigs" / site / "train.json", "pig", Reading()).examples(
            "unsplit"
        )
        labelled = [len(example.boxes) for example in examples]
        counted = [result.count or 0 for result in counter.count_paths(e.path for e in examples)]
        for source, counts in (("labels", labelled), (counter.record.label, counted)):
            print(f"{site}, {max(labelled)} pigs, by {source}")
            report(counts, max(labelled))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
