"""barncount adapt"""

import math
import os
import shlex
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from barncount.cli.options import SetOption, SpeciesOption
from barncount.cli.progress import ProgressDisplay
from barncount.cli.train import NameOption, RepositoryOption, require_train_extra
from barncount.common.errors import BarncountError
from barncount.common.plurals import number_of
from barncount.common.text import printable

if TYPE_CHECKING:
    from barncount.inference.repository import Model
    from barncount_training.plan import Plan

_ENOUGH_TO_COMPARE = 3


def adapt(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Images, videos, folders.")],
    species: SpeciesOption,
    name: NameOption,
    minutes: Annotated[float, typer.Option(metavar="N", help="The longest time to train.")] = 10,
    out: RepositoryOption = None,
    parent: Annotated[
        str | None,
        typer.Option("--from", metavar="NAME[:VERSION]", help="Instead of the fast starter."),
    ] = None,
    every: Annotated[float, typer.Option(metavar="SECONDS", help="Time between video frames.")] = 1,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="The most pictures to use.")] = 40,
    settings: SetOption = None,
) -> None:
    """Teach the fast model your farm from unlabelled pictures, which the thorough model labels."""
    require_train_extra()
    from barncount.inference.reference import THOROUGH_SUFFIX
    from barncount.inference.repository import find_model
    from barncount_training.adapt import taught
    from barncount_training.plan import make_plan

    plan = make_plan(
        None,
        species,
        name,
        parent=parent or species,
        minutes=minutes,
        repository=out,
        recipe_lines=settings or (),
    )
    thorough = find_model(species + THOROUGH_SUFFIX, species)
    with tempfile.TemporaryDirectory(prefix="barncount-") as scratch:
        pictures = _gather(paths, every, limit, Path(scratch))
        from barncount_training.run import train_model  # After the checks: torch is slow to load.
        from barncount_training.teaching import Teacher

        with ProgressDisplay("Adapting") as progress:
            teacher = Teacher(thorough, plan)
            plan = taught(plan, teacher, pictures, lambda note: progress.update(0, note))
            model = train_model(plan, progress.update, lambda text: print(text, file=sys.stderr))
        _print_result(model, plan, teacher.label, len(pictures), out)


def _gather(paths: list[str], every: float, limit: int, folder: Path) -> list[Path]:
    """The most varied pictures. Those of videos are saved in `folder`."""
    from barncount_training.adapt import MIN_PICTURES
    from barncount_training.datasets.sampling import Tally, varied_frames

    if limit < MIN_PICTURES:
        raise BarncountError(f"adapting needs {MIN_PICTURES} pictures, so --limit is too low")
    if not 0 < every < math.inf:
        raise BarncountError(f"the seconds between frames must be above 0, not {every}")
    for path in paths:  # A mistyped one should not cost ten minutes.
        if not os.path.exists(path):
            raise BarncountError(f"there is no file or folder {path}")
    tally, pictures = Tally(), list[Path]()
    with ProgressDisplay("Choosing pictures") as progress:
        for item in varied_frames(paths, every, limit, tally, progress.update, keep_blurred=True):
            if item.source and item.time is None:
                pictures.append(Path(item.source))
            else:
                pictures.append(folder / f"{len(pictures)}.jpg")
                pictures[-1].write_bytes(item.encoded())
    for error in tally.errors:
        print(printable(f"Can't read {error}"), file=sys.stderr)
    others = "like those chosen" if len(pictures) < limit else f"over the --limit of {limit}"
    left_out = f"{tally.blurred} unusable, and {tally.alike} {others}"
    seen = number_of(tally.seen, "picture")
    print(f"Chose {len(pictures)} of {seen}. Left out: {left_out}.", file=sys.stderr)
    if len(pictures) < MIN_PICTURES:
        raise BarncountError(
            f"adapting needs {MIN_PICTURES} pictures that differ from each other; "
            "give it some from other times of day"
        )
    return pictures


def _print_result(
    model: "Model", plan: "Plan", teacher: str, chosen: int, out: Path | None
) -> None:
    from barncount_training.evaluation.predictions import counts_by, mean_error

    assert plan.parent
    label, (part,) = model.record.label, plan.corpus
    aside, used = part.set_aside, len(part.training) + len(part.set_aside)
    before, after = (mean_error(counts_by(each, aside), aside) for each in (plan.parent, model))
    where = f"BARNCOUNT_MODEL_REPOSITORY={shlex.quote(str(out))} " if out else ""
    lines = [
        f"{label} is in {model.folder}",
        f"{teacher} labelled {used} of the {chosen} pictures.",
        *_stopped_early(model, plan),
        f"On the {len(aside)} set aside from training, "
        f"{plan.parent.record.label} differs from it by {before:.1f} {plan.species}s "
        f"a picture, and {label} by {after:.1f}.",
        *_caution(label, len(aside), before, after),
        "The labels may be wrong too, so look at what the new model counts:",
        f"  {where}barncount count PATH --species {plan.species} --model {label} --save counted",
    ]
    print("\n".join(map(printable, lines)))


def _stopped_early(model: "Model", plan: "Plan") -> list[str]:
    steps = plan.recipe.steps
    if model.record.training["crops"] // plan.recipe.batch != steps:
        return []
    return [f"It stopped at its limit of {steps} steps, which --set steps=N changes."]


def _caution(label: str, pictures: int, before: float, after: float) -> list[str]:
    if pictures < _ENOUGH_TO_COMPARE:
        return ["That is too few to tell which is better. It would take 20 chosen pictures."]
    return [f"So {label} may be no better. Try more pictures."] * (after >= before)
