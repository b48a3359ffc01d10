"""A training request, checked in full before any time is spent on it. Needs no torch."""

import hashlib
import math
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import msgspec
from msgspec.structs import replace

from barncount.errors import BarncountError, ModelError
from barncount.inference.record import Species
from barncount.inference.repository import NAME, Model, find_model, own_repository
from barncount_training.datasets.coco import find_labels
from barncount_training.datasets.corpus import Part, read_corpus
from barncount_training.recipe import DEFAULTS, Recipe, Source, read_recipe

_FINE_TUNING_RATE = 0.25


@dataclass(frozen=True)
class Plan:
    name: str
    species: Species
    architecture: str | None
    parent: Model | None
    recipe: Recipe
    corpus: list[Part]
    repository: Path

    @property
    def checkpoint(self) -> Path:
        """Named for the run's settings and labels, so that no other run resumes it."""
        parent = self.parent and self.parent.record
        settings = [
            self.species,
            self.architecture,
            parent,
            replace(self.recipe, minutes=1, card=""),
        ]
        digest = hashlib.sha256(msgspec.json.encode(settings))
        for part in self.corpus:
            for example in part.training:
                digest.update(bytes(Path(example.path.name)) + example.boxes.tobytes())
        return self.repository / ".runs" / f"{self.name}-{digest.hexdigest()[:12]}.pt"


def make_plan(
    dataset: Path,
    species: Species,
    name: str,
    architecture: str | None = None,
    parent: str | None = None,
    minutes: float | None = None,
    repository: Path | None = None,
    recipe_file: Path | None = None,
) -> Plan:
    repository = repository or own_repository()
    recipe, start = DEFAULTS[species], None
    if parent:
        start = find_model(parent, species, [repository])
        if architecture not in (None, start.record.architecture):
            raise ModelError(f"{parent} is a {start.record.architecture}, not a {architecture}")
        architecture = start.record.architecture
        recipe = replace(recipe, learning_rate=recipe.learning_rate * _FINE_TUNING_RATE)
    if recipe_file:
        recipe = read_recipe(recipe_file, recipe)
    if minutes is not None:
        recipe = replace(recipe, minutes=minutes)
    if not 0 < recipe.minutes < math.inf:
        raise BarncountError(f"the minutes to train for must be above 0, not {recipe.minutes}")
    if not NAME.fullmatch(name):
        raise ModelError(f"'{name}' is no model name: use up to 63 of a-z, 0-9, '-' and '_'")
    if name in get_args(Species) and not (recipe.starter and name == species):
        raise ModelError(f"the name '{name}' is a starter model's; choose another")
    if not recipe.sources:
        labels = find_labels(dataset, "train")
        dataset, recipe = labels.parent, replace(recipe, sources=(Source(labels.name),))
    corpus = read_corpus(dataset, species, recipe)
    return Plan(name, species, architecture, start, recipe, corpus, repository)
