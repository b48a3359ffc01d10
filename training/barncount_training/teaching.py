"""Labels for a recipe's unlabelled pictures and videos, from its teacher model."""

import hashlib
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import msgspec
import numpy as np
import torch

from barncount.common.errors import DatasetError, UnreadableError
from barncount.inference.ensemble import Ensemble, Member
from barncount.inference.repository import find_model
from barncount.local.inputs import read_inputs
from barncount.local.parallel import map_ahead
from barncount.vision.picture import Picture
from barncount_training.datasets.corpus import Part
from barncount_training.datasets.example import Example
from barncount_training.plan import Plan
from barncount_training.seen import mark_of

_SECONDS_BETWEEN_FRAMES, _MAX_FRAMES = 2, 12


def with_teachers_labels(plan: Plan, report: Callable[[str], None]) -> list[Part]:
    """The plan's corpus. The labels are kept beside the checkpoint, for a run that resumes."""
    if not plan.recipe.teacher:
        return plan.corpus
    model = find_model(plan.recipe.teacher, plan.species, [plan.repository])
    teacher = Ensemble((Member.load(model),))
    digest = hashlib.sha256(msgspec.json.encode(model.record)).hexdigest()[:12]
    folder = plan.checkpoint.parent / f"{model.record.name}-{digest}-labels"
    folder.mkdir(exist_ok=True)

    def taught(part: Part) -> Part:
        pictures = (picture for file in part.unlabelled for picture in _pictures(file, folder))
        label, examples = partial(_label, teacher, folder), []
        for picture, example in map_ahead(label, pictures, torch.get_num_threads()):
            report(f"labelling {picture.name}")
            if len(example.boxes):  # A picture in which it saw nothing is most likely a miss.
                examples.append(example)
        if not examples:
            raise DatasetError(f"{model.record.label} sees no animal in {part.source.labels}")
        return replace(part, training=examples)

    return [taught(part) if part.unlabelled else part for part in plan.corpus]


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


def _label(teacher: Ensemble, folder: Path, path: Path) -> Example:
    picture, kept = Picture.open(path), folder / f"{mark_of(path)}.npz"
    if not kept.exists():
        ((cells, settings),) = teacher.passes(picture.resized, picture.true_size)
        sure, unsure = teacher.kind.lesson(cells, settings, picture.size)
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as draft:
            np.savez(draft, sure=sure.astype(np.float32), unsure=unsure.astype(np.float32))
        Path(draft.name).replace(kept)
    with np.load(kept) as labels:
        return Example(path, picture.size, labels["sure"], ignored=labels["unsure"])
