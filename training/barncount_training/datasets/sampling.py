"""Choose the frames of videos that are worth labelling, and write them with predictions."""

import hashlib
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from barncount.common.errors import UnreadableError
from barncount.inference.counting import count_picture
from barncount.inference.drafts import write_draft
from barncount.inference.ensemble import Ensemble
from barncount.local.inputs import Input, read_inputs
from barncount.vision.arrays import Floats
from barncount.vision.likeness import likeness, most_varied, sharpness
from barncount.vision.visibility import Visibility

_BLURRED_BELOW = 0.85


@dataclass
class Tally:
    seen: int = 0
    blurred: int = 0
    """With those in which nothing can be seen."""
    alike: int = 0
    """With those that the limit left out."""
    written: int = 0
    existing: int = 0
    errors: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Candidate:
    source: str
    time: float | None
    sharpness: float
    likeness: Floats


def sample_frames(
    paths: Sequence[str],
    ensemble: Ensemble,
    folder: Path,
    every: float,
    limit: int,
    on_progress: Callable[[float], None],
) -> Tally:
    tally = Tally()
    for item in varied_frames(paths, every, limit, tally, on_progress):
        picture = item.open()
        found = count_picture(picture, ensemble)
        is_new = write_draft(folder, _name(item), picture.reduced(1), found.model, found.marks)
        tally.written, tally.existing = tally.written + is_new, tally.existing + (not is_new)
    return tally


def varied_frames(
    paths: Sequence[str],
    every: float,
    limit: int,
    tally: Tally,
    on_progress: Callable[[float], None],
    keep_blurred: bool = False,
) -> Iterator[Input]:
    """It reads the inputs twice, so that no frame is held meanwhile."""
    visible = list(_candidates(paths, every, tally, on_progress))
    sharp = visible if keep_blurred else _sharp(visible)
    likenesses = np.array([candidate.likeness for candidate in sharp])
    chosen = [sharp[index] for index in most_varied(likenesses, np.ones(len(sharp)), limit)]
    tally.blurred, tally.alike = tally.seen - len(sharp), len(sharp) - len(chosen)
    wanted = {(candidate.source, candidate.time) for candidate in chosen}
    for item in read_inputs(dict.fromkeys(candidate.source for candidate in chosen), every):
        if (item.source, item.time) in wanted:
            yield item
        on_progress(0.5 + item.progress / 2)


def _candidates(
    paths: Sequence[str], every: float, tally: Tally, on_progress: Callable[[float], None]
) -> Iterator[_Candidate]:
    for item in read_inputs(paths, every):
        on_progress(item.progress / 2)
        try:
            picture = item.open()
            is_visible = not Visibility.of(picture).fault
        except UnreadableError as error:
            tally.errors.append(f"{item.source}: {error}")
            continue
        tally.seen += 1
        if is_visible:
            yield _Candidate(item.source or "", item.time, sharpness(picture), likeness(picture))


def _sharp(candidates: list[_Candidate]) -> list[_Candidate]:
    """Blur is judged against the same video or folder, since some cameras are soft throughout."""
    groups = defaultdict(list)
    for each in candidates:
        groups[Path(each.source).parent if each.time is None else each.source].append(each)
    sharp = []
    for group in groups.values():
        least = _BLURRED_BELOW * statistics.median(each.sharpness for each in group)
        sharp += [each for each in group if each.sharpness >= least]
    return sharp


def _name(item: Input) -> str:
    """Cameras name their files alike, so a mark of the folder keeps them apart."""
    source = Path(item.source or "")
    mark = hashlib.sha256(bytes(source.resolve())).hexdigest()[:6]
    time = "" if item.time is None else f"-{round(item.time * 1000):09}ms"
    return f"{source.stem[:60]}-{mark}{time}"
