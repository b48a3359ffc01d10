"""Fine-tune a fast model on a farm's own pictures, which a thorough model labels."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import structs

from barncount.common.errors import DatasetError
from barncount_training.datasets.corpus import Part, split
from barncount_training.datasets.example import Example
from barncount_training.plan import Plan
from barncount_training.recipe import Source

if TYPE_CHECKING:  # It loads torch.
    from barncount_training.teaching import Teacher

MIN_PICTURES = 4
_MIN_STEPS, _STEPS_AN_ANIMAL = 300, 4


def taught(
    plan: Plan, teacher: "Teacher", pictures: Sequence[Path], report: Callable[[str], None]
) -> Plan:
    """The plan with these pictures as its corpus. They should be in order of time."""
    done = count(1)
    lessons = teacher.lessons(
        pictures, lambda _: report(f"labelling picture {next(done)} of {len(pictures)}")
    )
    if len(lessons) < MIN_PICTURES:
        raise DatasetError(
            f"{teacher.label} is sure of a {plan.species} in {len(lessons)} of {len(pictures)} "
            f"pictures, and adapting needs {MIN_PICTURES}; give it more pictures that show "
            f"{plan.species}s, or mark them by hand and train on those"
        )
    training, aside = split(lessons, plan.recipe.set_aside)
    source = Source("own pictures", "unlabelled", credit=f"Model-labelled, by {teacher.label}.")
    answers = [teacher.answer(example.path) for example in aside]
    recipe = structs.replace(plan.recipe, steps=plan.recipe.steps or steps_for(training))
    return replace(plan, recipe=recipe, corpus=[Part(source, training, answers, [])])


def steps_for(lessons: Sequence[Example]) -> int:
    """With more steps it learns a few pictures by heart, and counts others worse."""
    return max(_MIN_STEPS, _STEPS_AN_ANIMAL * sum(len(each.boxes) for each in lessons))
