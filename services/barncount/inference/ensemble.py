"""One or more models, and the passes that each makes over a picture."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from barncount.common.errors import BarncountError
from barncount.domain.species import Species
from barncount.inference.cells import COVER, STRIDE
from barncount.inference.engine import Engine, load_model
from barncount.inference.marks import KINDS, Marks
from barncount.inference.record import Record, Settings
from barncount.inference.repository import Model
from barncount.inference.scale import input_size, run_at_best_scale
from barncount.inference.tiling import run_tiled
from barncount.vision.arrays import Floats, Pixels, Size

MAX_MODELS = 4
_ZOOM = 1.3


@dataclass(frozen=True)
class Member:
    engine: Engine
    record: Record
    camera_engine: Engine | None = None
    """Replaces `engine` for pictures that come with a scale, as their shape repeats."""

    @classmethod
    def load(cls, model: Model) -> Self:
        engine, camera_engine = load_model(model.folder)
        return cls(engine, model.record, camera_engine)


@dataclass(frozen=True)
class Ensemble:
    """Most often of one model, in one pass."""

    members: tuple[Member, ...]
    tta: bool = False
    """Test-time augmentation: also see each picture mirrored, and 1.3 times as large."""
    min_score: float | None = None
    """Replaces the first model's threshold."""

    def __post_init__(self) -> None:
        check_options(self.species, len(self.members), self.min_score)

    @property
    def lead(self) -> Record:
        return self.members[0].record

    @property
    def species(self) -> Species:
        return self.lead.species

    @property
    def label(self) -> str:
        return "+".join(member.record.label for member in self.members)

    @property
    def kind(self) -> type[Marks]:
        return KINDS[self.species]

    def passes(
        self, resized: Callable[[Size], Pixels], picture: Size, scale: int | None = None
    ) -> Iterator[tuple[Floats, Settings]]:
        """Each pass's cells, the right way round, with its model's settings."""
        for member in self.members:

            def run(size: Size, step: int = 1, member: Member = member) -> Floats:
                pixels = np.ascontiguousarray(resized(size)[:, ::step])
                engine = (member.camera_engine if scale else None) or member.engine
                return run_tiled(engine, pixels, self.kind, member.record.settings)

            settings = member.record.settings
            # The scale is the first model's. Another may want its animals at another size.
            own_scale = scale if member is self.members[0] else None
            cells = run_at_best_scale(run, picture, settings, own_scale)
            yield cells, settings
            if self.tta and cells[..., COVER].any():  # Or it would count what the search doubted.
                width, height = cells.shape[1] * STRIDE, cells.shape[0] * STRIDE
                yield self.kind.mirror_cells(run((width, height), -1)), settings
                yield run(input_size(picture, width * height * _ZOOM**2)), settings


def check_options(species: Species, models: int, min_score: float | None) -> None:
    if models > MAX_MODELS:
        raise BarncountError(f"an ensemble has up to {MAX_MODELS} models, not {models}")
    if min_score is not None and KINDS[species].calibration != "min_score":
        raise BarncountError("a minimum score is for pigs; a density map has no scores")
    if min_score is not None and not 0 <= min_score <= 1:
        raise BarncountError(f"the minimum score must be from 0 to 1, not {min_score}")
