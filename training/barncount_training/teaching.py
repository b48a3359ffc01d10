"""Labels for unlabelled pictures and videos, from a teacher model."""

import hashlib
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import msgspec
import numpy as np
import torch

from barncount.common.errors import DatasetError, UnreadableError
from barncount.inference.ensemble import Ensemble, Member
from barncount.inference.repository import Model, find_model
from barncount.local.inputs import read_inputs
from barncount.local.parallel import map_ahead
from barncount.vision.picture import Picture
from barncount_training.datasets.corpus import Part
from barncount_training.datasets.example import Example
from barncount_training.plan import Plan
from barncount_training.seen import mark_of

_SECONDS_BETWEEN_FRAMES, _MAX_FRAMES = 2, 12


class Teacher:
    """Its labels are kept beside the plan's checkpoint, for a run that resumes."""

    def __init__(self, model: Model, plan: Plan) -> None:
        self.label, self.ensemble = model.record.label, Ensemble((Member.load(model),))
        digest = hashlib.sha256(msgspec.json.encode(model.record)).hexdigest()[:12]
        self.folder = plan.checkpoint.parent / f"{model.record.name}-{digest}-labels"
        self.folder.mkdir(parents=True, exist_ok=True)

    def lessons(
        self, pictures: Iterable[Path], on_picture: Callable[[Path], None]
    ) -> list[Example]:
        """A picture in which it saw nothing is most likely a miss, and is left out."""
        examples = []
        for picture, example in map_ahead(self._lesson, pictures, torch.get_num_threads()):
            on_picture(picture)
            if len(example.boxes):
                examples.append(example)
        return examples

    def answer(self, path: Path) -> Example:
        """With one label for each animal that it counts, the unsure too, to measure counts by."""
        picture = Picture.open(path)
        passes = self.ensemble.passes(picture.resized, picture.true_size)
        marks = self.ensemble.kind.decode(passes, picture.size, None)
        boxes = marks.boxes(picture.size)
        return Example(path, picture.size, boxes.astype(np.float32))

    def _lesson(self, path: Path) -> Example:
        picture, kept = Picture.open(path), self.folder / f"{mark_of(path)}.npz"
        if not kept.exists():
            ((cells, settings),) = self.ensemble.passes(picture.resized, picture.true_size)
            sure, unsure = self.ensemble.kind.lesson(cells, settings, picture.size)
            with tempfile.NamedTemporaryFile(dir=self.folder, delete=False) as draft:
                np.savez(draft, sure=sure.astype(np.float32), unsure=unsure.astype(np.float32))
            Path(draft.name).replace(kept)
        with np.load(kept) as labels:
            return Example(path, picture.size, labels["sure"], ignored=labels["unsure"])


def with_teachers_labels(plan: Plan, report: Callable[[str], None]) -> list[Part]:
    """The plan's corpus, with its recipe's unlabelled sources labelled."""
    if not plan.recipe.teacher:
        return plan.corpus
    teacher = Teacher(find_model(plan.recipe.teacher, plan.species, [plan.repository]), plan)

    def taught(part: Part) -> Part:
        pictures = (each for file in part.unlabelled for each in _pictures(file, teacher.folder))
        examples = teacher.lessons(pictures, lambda picture: report(f"labelling {picture.name}"))
        if not examples:
            raise DatasetError(f"{teacher.label} sees no animal in {part.source.labels}")
        return replace(part, training=examples)

    return [taught(part) if part.source.role == "unlabelled" else part for part in plan.corpus]


def _pictures(file: Path, folder: Path) -> Iterator[Path]:
    """The file itself, or some frames of a video, saved in `folder`."""
    for item in islice(read_inputs([str(file)], _SECONDS_BETWEEN_FRAMES), _MAX_FRAMES):
        try:
            image = item.encoded()
        except UnreadableError as error:
            raise DatasetError(f"{file}: {error}") from error
        if item.time is None:
            yield file
        else:
            frame = folder / f"{mark_of(file)}-{item.time:.2f}.jpg"
            frame.write_bytes(image)
            yield frame
