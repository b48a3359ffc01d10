"""Results as lines of output. Each format streams, so a long run needs no more memory."""

import json
import statistics
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, groupby
from typing import TYPE_CHECKING, TypeAlias

from barncount.common.plurals import number_of
from barncount.common.text import csv_line, printable

if TYPE_CHECKING:
    from barncount.inference.result import Result

Format: TypeAlias = Callable[[Iterable["Result"], Sequence[str]], Iterator[str]]
_FIELDS = ("source", "time", "status", "reason", "count", "width", "height", "model")
_ENDS = ("low", "high")
_RANGE_WIDTH = 9


def jsonl_lines(results: Iterable["Result"], zones: Sequence[str]) -> Iterator[str]:
    for result in results:
        row = {name: getattr(result, name) for name in (*_FIELDS, "zones", "boxes")}
        fraction = result.fractional_count
        row |= {"fractional_count": fraction and round(fraction, 3), "scale": result.scale}
        row |= {"low": result.low, "high": result.high}
        row["zone_ranges"] = {name: r and r._asdict() for name, r in result.zone_ranges.items()}
        if result.boxes is not None:
            row["boxes"] = [
                [*(round(edge, 1) for edge in edges), round(score, 4)]
                for *edges, score in result.boxes.tolist()
            ]
        yield json.dumps(row)


def csv_lines(results: Iterable["Result"], zones: Sequence[str]) -> Iterator[str]:
    # The ranges come last, for programs that read the other columns by their place.
    ends = [f"{end}{zone}" for zone in ("", *(f":{name}" for name in zones)) for end in _ENDS]
    yield csv_line([*_FIELDS, *(f"zone:{name}" for name in zones), *ends])
    for result in results:
        fields = [getattr(result, name) for name in _FIELDS]
        yield csv_line([*fields, *result.zones.values(), *chain(*_ranges(result))])


def table_lines(results: Iterable["Result"], zones: Sequence[str]) -> Iterator[str]:
    headings = ["count", *map(printable, zones)]

    def line(cells: Iterable[object], ranges: Iterable[str], rest: str) -> str:
        padded = (
            f"{'-' if cell is None else cell:>{max(5, len(heading))}}  {text:<{_RANGE_WIDTH}}"
            for cell, text, heading in zip(cells, ranges, headings, strict=True)
        )
        return "  ".join([*padded, printable(rest)])

    yield line(headings, ["range" for _ in headings], "source")
    for source, same_source in groupby(results, lambda result: result.source):
        frames = 0
        tallies: list[Counter[int]] = [Counter() for _ in headings]
        for result in same_source:
            counts = [result.count, *result.zones.values()]
            ranges = ["" if low is None else f"{low}-{high}" for low, high in _ranges(result)]
            yield line(counts, ranges, _describe(result))
            if result.time is not None:
                frames += 1
                for tally, count in zip(tallies, counts, strict=True):
                    tally.update([] if count is None else [count])
        if frames:
            medians = [f"{statistics.median(t.elements()):g}" if t else None for t in tallies]
            yield line(medians, ["" for _ in headings], f"{source}  {_summary(tallies[0], frames)}")


def _ranges(result: "Result") -> list[tuple[int | None, int | None]]:
    """The picture's, and then each zone's."""
    zones = (result.zone_ranges.get(name) or (None, None) for name in result.zones)
    return [(result.low, result.high), *zones]


def _describe(result: "Result") -> str:
    text = result.source or ""
    if result.time is not None:
        minutes, seconds = divmod(round(result.time, 2), 60)
        text += f"  {minutes:.0f}:{seconds:05.2f}"
    return f"{text}  {result.status}: {result.reason}" if result.reason else text


def _summary(tally: Counter[int], frames: int) -> str:
    if not tally:
        return f"summary: none of {number_of(frames, 'frame')} could be counted"
    return (
        f"summary: median of {number_of(tally.total(), 'counted frame')} out of {frames}; "
        f"lowest {min(tally)}, highest {max(tally)}"
    )


FORMATS: dict[str, Format] = {"table": table_lines, "jsonl": jsonl_lines, "csv": csv_lines}
