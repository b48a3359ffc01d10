"""A recipe's sources, read and split into what is trained on and what is set aside."""

from dataclasses import dataclass, replace
from pathlib import Path

from barncount.errors import DatasetError
from barncount_training.datasets.coco import read_coco
from barncount_training.datasets.example import Example
from barncount_training.recipe import Recipe, Source

_RUN_LENGTH = 5


@dataclass(frozen=True)
class Part:
    source: Source
    training: list[Example]
    set_aside: list[Example]


def read_corpus(root: Path, species: str, recipe: Recipe) -> list[Part]:
    corpus = [_read_part(root, species, source, recipe.set_aside) for source in recipe.sources]
    if not any(part.set_aside for part in corpus):
        raise DatasetError("training needs two or more fully labelled pictures, to set some aside")
    if not any(len(e.boxes) for part in corpus if part.source.share for e in part.training):
        raise DatasetError(f"no training picture has a labelled {species}")
    return corpus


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


def _read_part(root: Path, species: str, source: Source, set_aside: float) -> Part:
    path = root / source.labels
    if source.role == "complete":
        return Part(source, *split(read_coco(path, species), set_aside))
    if source.role == "partial":
        whole = source.complete_images
        examples = [replace(e, complete=e.path.stem in whole) for e in read_coco(path, species)]
    else:
        ignore = source.role == "surroundings"
        examples = [
            Example(e.path, e.size, e.boxes[:0], ignored=e.boxes if ignore else None)
            for e in read_coco(path, None)
        ]
    return Part(source, examples, [])
