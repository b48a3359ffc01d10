"""Models by name, ready to run in this process."""

from collections.abc import Sequence

from barncount.domain.species import Species
from barncount.inference.ensemble import Ensemble, Member, check_options
from barncount.inference.repository import find_model


def load_ensemble(
    species: Species,
    model: str | None = None,
    others: Sequence[str] = (),
    tta: bool = False,
    min_score: float | None = None,
) -> Ensemble:
    check_options(species, 1 + len(others), min_score)
    models = [find_model(reference, species) for reference in (model, *others)]
    return Ensemble(tuple(map(Member.load, models)), tta, min_score)
