"""A folder or file of labels in any format, as examples by split."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from barncount.common.errors import DatasetError
from barncount.domain.species import Species
from barncount_training.datasets.classes import choose_classes, plain, refuse_slips
from barncount_training.datasets.example import Example
from barncount_training.datasets.files import Files
from barncount_training.datasets.formats import READERS
from barncount_training.datasets.marks import to_example
from barncount_training.datasets.sheet import Labels, rejecting

UNSPLIT = "unsplit"


@dataclass(frozen=True)
class Reading:
    """The user's answers, where a dataset could be read in several ways."""

    classes: Sequence[str] = ()
    format: str | None = None
    skip_rejected: bool = False
    held_out: frozenset[Path] = frozenset()
    """Pictures that are not for training, whatever their split."""


@dataclass(frozen=True)
class Dataset:
    files: Files
    format: str
    splits: dict[str, list[Example]]
    """Without the pictures that have a rejected row, since each may lack an animal."""
    classes: Counter[str]
    counted_classes: set[str]
    exemplars: list[Path]
    rejected: list[str]
    labelled: set[Path]

    def examples(self, *wanted: str) -> list[Example]:
        """The first of these splits that the dataset has."""
        for split in wanted:
            if split in self.splits:
                return self.splits[split]
        found = ", ".join(self.splits)
        raise DatasetError(f"the dataset has no {wanted[0]} split (found: {found})")


def read_dataset(path: Path, species: Species | None, reading: Reading) -> Dataset:
    """Like `inspect_dataset`, but it stops at a rejected row, unless told to skip those."""
    dataset = inspect_dataset(path, species, reading)
    if dataset.rejected and not (reading.skip_rejected and dataset.splits):
        raise DatasetError(
            f"{dataset.rejected[0]} ({len(dataset.rejected)} rejected in all; `barncount dataset "
            "check` lists them, and --skip-rejected leaves their pictures out)"
        )
    return dataset


def inspect_dataset(path: Path, species: Species | None, reading: Reading) -> Dataset:
    """With no species and no class asked for, every class is an animal."""
    files, is_one_file = _files(path)
    format_, labels = _read_labels(files, "coco" if is_one_file else reading.format, path)
    classes = Counter(plain(mark.name) for sheet in labels.sheets for mark in sheet.marks)
    counted = _counted_classes(labels, classes, species, reading)
    splits = defaultdict(list)
    first_labelled: dict[tuple[str, Path], str] = {}
    for sheet in labels.sheets:
        split = UNSPLIT if is_one_file else sheet.split or UNSPLIT
        with rejecting(sheet.rejected, sheet.place):
            if (split, sheet.picture) in first_labelled:
                raise DatasetError(f"{first_labelled[split, sheet.picture]} labels it too")
            first_labelled[split, sheet.picture] = sheet.place
            example = to_example(sheet, counted)
            if not sheet.rejected:
                splits[split].append(example)
    rejected = [*labels.rejected, *(row for sheet in labels.sheets for row in sheet.rejected)]
    labelled = {*labels.exemplars, *(sheet.picture for sheet in labels.sheets)}
    return Dataset(
        files, format_, dict(splits), classes, counted, labels.exemplars, rejected, labelled
    )


def _counted_classes(
    labels: Labels, used: Counter[str], species: Species | None, reading: Reading
) -> set[str]:
    try:
        counted = choose_classes(used, set(map(plain, labels.declared)), species, reading.classes)
    except DatasetError as error:  # The names may be in a file that couldn't be read.
        raise DatasetError("; ".join([*labels.rejected[:1], str(error)])) from None
    if not reading.classes:
        refuse_slips(used, counted)
    return counted


def _files(path: Path) -> tuple[Files, bool]:
    if not path.exists():
        raise DatasetError(f"{path}: no such file or folder")
    if path.is_dir():
        return Files(path.resolve()), False
    folder = path.parent.resolve()
    if path.suffix.lower() in (".yaml", ".yml"):
        return Files(folder), False
    return Files(folder, folder / path.name), True


def _read_labels(files: Files, wanted: str | None, path: Path) -> tuple[str, Labels]:
    if wanted and wanted not in READERS:
        raise DatasetError(f"no label format is named '{wanted}'; use {', '.join(READERS)}")
    tried = {name: read(files) for name, read in READERS.items() if wanted in (None, name)}
    found = {name: labels for name, labels in tried.items() if labels.sheets}
    if len(found) > 1:  # Labels converted from CVAT's often lie beside it, and are the newer.
        found.pop("cvat", None)
    if len(found) > 1:
        raise DatasetError(f"{path.name} holds {' and '.join(found)} labels; choose with --labels")
    if not found:
        faults = (fault for labels in tried.values() for fault in labels.rejected)
        nothing = f"{path.name or path} holds no labels that were looked for ({', '.join(tried)})"
        raise DatasetError(next(faults, nothing))
    return found.popitem()
