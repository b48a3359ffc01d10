"""A recipe's sources, read and split into what is trained on and what is set aside."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from barncount.common.errors import DatasetError, UnreadableError
from barncount.domain.species import Species
from barncount.vision.picture import Picture
from barncount_training.datasets.boxes_file import read_boxes
from barncount_training.datasets.dataset import UNSPLIT, Reading, read_dataset
from barncount_training.datasets.example import Example
from barncount_training.recipe import Recipe, Source

_RUN_LENGTH = 5


@dataclass(frozen=True)
class Part:
    source: Source
    training: list[Example]
    set_aside: list[Example]
    exemplars: list[Path]
    unlabelled: tuple[Path, ...] = ()
    """Files that wait for the teacher, which takes minutes."""


def read_corpus(root: Path, species: Species, recipe: Recipe, reading: Reading) -> list[Part]:
    """A recipe without sources trains on `root` itself."""
    paths = {source: root / source.labels for source in recipe.sources}
    corpus = [
        _read_part(path, species, source, recipe.set_aside, reading)
        for source, path in (paths or {Source(root.absolute().name): root}).items()
    ]
    if not any(part.set_aside for part in corpus):
        raise DatasetError("training needs two or more fully labelled pictures, to set some aside")
    if not any(len(e.boxes) for part in corpus if part.source.share for e in part.training):
        raise DatasetError(f"no training picture has a labelled {species}")
    pointed = next((e for part in corpus for e in part.training if e.has_points), None)
    if pointed and species == "pig":
        raise DatasetError(f"{pointed.path.name} marks pigs by points; a detector needs boxes")
    # A teacher must not relabel a picture, least of all one that is set aside.
    labelled = {e.path for part in corpus for e in part.training + part.set_aside}
    for part in corpus:
        if part.unlabelled and labelled.issuperset(part.unlabelled):
            raise DatasetError(
                f"another source has labels for every picture of {part.source.labels}, so the "
                "teacher has none to label; take that source out of the recipe"
            )
    return [
        replace(part, unlabelled=tuple(file for file in part.unlabelled if file not in labelled))
        for part in corpus
    ]


def draw_example(corpus: list[Part], rng: Generator) -> Example:
    shares = np.array([part.source.share for part in corpus])
    examples = corpus[rng.choice(len(corpus), p=shares / shares.sum())].training
    return examples[rng.integers(len(examples))]


def split(examples: list[Example], share: float) -> tuple[list[Example], list[Example]]:
    """Set aside evenly spaced runs, since a lone video frame has near twins on both sides."""
    wanted = min(max(1, round(len(examples) * share)), len(examples) - 1)
    if not wanted:
        return examples, []
    runs = max(min(wanted, 3), wanted // _RUN_LENGTH)
    length = wanted // runs
    starts = [int((run + 0.5) * len(examples) / runs - length / 2) for run in range(runs)]
    aside = {start + offset for start in starts for offset in range(length)}
    return (
        [example for index, example in enumerate(examples) if index not in aside],
        [examples[index] for index in sorted(aside)],
    )


def files_matching(pattern: Path) -> list[Path]:
    """Only its last part may hold wildcards."""
    if not (files := sorted(filter(Path.is_file, pattern.parent.glob(pattern.name)))):
        raise DatasetError(f"no file matches {pattern}")
    return files


def _without_animals(file: Path) -> Example:
    try:
        return Example(file, Picture.open(file).size, np.zeros((0, 4), np.float32))
    except UnreadableError as error:
        raise DatasetError(f"{file}: {error}") from error


def _read_part(
    path: Path, species: Species, source: Source, set_aside: float, reading: Reading
) -> Part:
    if source.role == "unlabelled":
        return Part(source, [], [], [], tuple(files_matching(path)))
    if source.role == "background" and "*" in source.labels:
        examples = [_without_animals(file) for file in files_matching(path)]
        parts = split(examples, source.set_aside) if source.set_aside else (examples, [])
        return Part(source, *parts, [])
    if source.boxes:
        examples = read_boxes(Path(source.boxes), path)
        # A crowd's animals are not labelled, so a picture with one can't check a count.
        countable = [e for e in examples if e.ignored is None]
        aside = split(countable, source.set_aside or set_aside)[1]
        return Part(source, [e for e in examples if e not in aside], aside, [])
    has_animals = source.role in ("complete", "partial")
    reading = replace(reading, classes=source.classes or (reading.classes if has_animals else ()))
    dataset = read_dataset(path, species if has_animals else None, reading)
    examples = [e for e in dataset.examples("train", UNSPLIT) if e.path not in reading.held_out]
    if source.role == "complete":
        return Part(source, *split(examples, source.set_aside or set_aside), dataset.exemplars)
    if source.role == "partial":
        examples = [replace(e, complete=e.path.stem in source.complete_images) for e in examples]
    else:
        ignore = source.role == "surroundings"
        examples = [
            Example(e.path, e.size, e.boxes[:0], ignored=e.boxes if ignore else None)
            for e in examples
        ]
    return Part(source, examples, [], [])
