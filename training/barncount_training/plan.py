"""A training request, checked in full before any time is spent on it. Needs no torch."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from barncount.common.errors import BarncountError, ModelError
from barncount.domain.species import Species
from barncount.inference.reference import NAME, STARTER_NAMES
from barncount.inference.repository import Model, find_model, own_repository
from barncount_training.datasets.corpus import Part, read_corpus
from barncount_training.datasets.dataset import Reading
from barncount_training.designs import Design, choose_architecture, read_design
from barncount_training.recipe import Recipe, amend, default_recipe

_FINE_TUNING_RATE = 0.25
# A teacher's labels of a few pictures have mistakes and gaps, which the parent's half makes up for.
_KEPT_IN_ADAPTING = 0.5


@dataclass(frozen=True)
class Plan:
    name: str
    species: Species
    architecture: str
    design: Design
    parent: Model | None
    recipe: Recipe
    corpus: list[Part]
    repository: Path

    @property
    def checkpoint(self) -> Path:
        """Named for the run's settings and labels, so that no other run resumes it."""
        parent = self.parent and self.parent.record
        lasting = replace(self.recipe, minutes=1, steps=None, card="")
        digest = hashlib.sha256(msgspec.json.encode([self.architecture, parent, lasting]))
        for part in self.corpus:
            for example in part.training:
                digest.update(bytes(Path(example.path.name)) + example.boxes.tobytes())
        return self.repository / ".runs" / f"{self.name}-{digest.hexdigest()[:12]}.pt"


def make_plan(
    dataset: Path | None,
    species: Species,
    name: str,
    *,
    architecture: str | None = None,
    parent: str | None = None,
    minutes: float | None = None,
    repository: Path | None = None,
    recipe_file: Path | None = None,
    recipe_lines: Sequence[str] = (),
    reading: Reading | None = None,
) -> Plan:
    """Without a dataset it is a plan to adapt, and has no corpus yet."""
    repository = repository or own_repository()
    start = find_model(parent, species, [repository]) if parent else None
    if start and architecture not in (None, start.record.architecture):
        raise ModelError(f"{parent} is a {start.record.architecture}, not a {architecture}")
    architecture = choose_architecture(
        species, start.record.architecture if start else architecture
    )
    recipe = default_recipe(architecture)
    if not dataset:
        recipe = replace(recipe, keep_parent=_KEPT_IN_ADAPTING)
    recipe = amend(_for_fine_tuning(recipe, start) if start else recipe, recipe_file, recipe_lines)
    if minutes is not None:
        recipe = replace(recipe, minutes=minutes)
    if not 0 < recipe.minutes < math.inf:
        raise BarncountError(f"the minutes to train for must be above 0, not {recipe.minutes}")
    if not NAME.fullmatch(name):
        raise ModelError(f"'{name}' is no model name: use up to 63 of a-z, 0-9, '-' and '_'")
    if name in STARTER_NAMES and not (recipe.starter and STARTER_NAMES[name] == species):
        raise ModelError(f"the name '{name}' is a starter model's; choose another")
    if any(source.role == "unlabelled" for source in recipe.sources):
        if not recipe.teacher:
            raise ModelError(f'unlabelled sources need a line like teacher = "{species}-thorough"')
        find_model(recipe.teacher, species, [repository])
    design = read_design(architecture, recipe.network)
    corpus = read_corpus(dataset, species, recipe, reading or Reading()) if dataset else []
    return Plan(name, species, architecture, design, start, recipe, corpus, repository)


def _for_fine_tuning(recipe: Recipe, parent: Model) -> Recipe:
    settings = parent.record.settings
    if settings.animal_size is None:
        size = math.isqrt(settings.first_pixels)
        recipe = amend(recipe, None, [f"frame.size = {size}", f"crop = {min(size, recipe.crop)}"])
    rate = recipe.learning_rate * _FINE_TUNING_RATE
    return replace(
        recipe,
        learning_rate=rate,
        frozen_norms=True,
        try_int8=False,
        network=parent.record.design,
        min_cover=settings.min_cover,
        min_peak_cover=settings.min_peak_cover,
    )
