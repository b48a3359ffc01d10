"""Teaching the model one pen: start a run, follow it, and use its model or go back."""

import re
import unicodedata
import uuid
from itertools import islice

from starlette.responses import Response

from barncount.client.wire import is_over
from barncount.common.errors import ServiceError
from barncount.common.fields import last_part
from barncount.inference.reference import STARTER_NAMES
from barncount.v1.training_pb2 import CameraCorrections, Run
from barncount.web.forms import number
from barncount.web.visit import Visit

_RUNS_SEARCHED = 200


def page(visit: Visit) -> Response:
    cameras = visit.client.training.corrections(visit.child("pen"))
    run = _latest_run(visit, cameras)
    promoted = {name for model in visit.client.models.of(visit.farm.name) for name in model.serves}
    return visit.page(
        "improve",
        pen_id=visit.query["pen"],
        cameras=cameras,
        promoted=promoted,
        run=run,
        is_running=run and not is_over(run.state),
        waiting=_waiting_for(run, cameras) if run else [],
        shown=visit.query.get("time", ""),
        exhausted=visit.query.get("exhausted", ""),
        request_id=uuid.uuid4().hex,
    )


def start(visit: Visit) -> Response:
    pen, training = visit.child("pen"), visit.client.training
    if not (minutes := number(visit.form, "minutes")):
        raise ServiceError("INVALID_ARGUMENT", "say for how many minutes it should train")
    run = _latest_run(visit, training.corrections(pen))
    if not run or is_over(run.state):  # Or someone else has just started one.
        training.start_run(
            pen,
            model_name(visit.query["pen"]),
            minutes=minutes,
            promote=False,
            corrections="corrections" in visit.form,
            request_id=visit.form.get("request_id", ""),
        )
    return back(visit)


def cancel(visit: Visit) -> Response:
    visit.client.training.cancel_run(visit.child("run"))
    return back(visit)


def resume(visit: Visit) -> Response:
    visit.client.training.resume_run(visit.child("run"))
    return back(visit)


def promote(visit: Visit) -> Response:
    run = visit.client.training.run(visit.child("run"))
    for camera in _waiting_for(run, visit.client.training.corrections(visit.child("pen"))):
        visit.client.models.promote(camera, run.model)
    return back(visit)


def roll_back(visit: Visit) -> Response:
    """Only from the model that the page showed, so that two people don't go back twice."""
    for camera in visit.client.training.corrections(visit.child("camera")):
        if camera.serving_model == visit.form.get("model"):
            visit.client.models.roll_back(camera.camera)
    return back(visit)


def back(visit: Visit, **query: str) -> Response:
    farm, pen = visit.query["farm"], visit.query.get("pen", "")
    return visit.go_to("/pen/improve", farm=farm, pen=pen, **query)


def model_name(pen: str) -> str:
    """The pen's name, in the letters that a model's name may have."""
    plain = unicodedata.normalize("NFKD", pen.lower()).encode("ascii", "ignore").decode()
    name = re.sub("[^a-z0-9]+", "-", plain)[:50].strip("-") or "pen"
    return f"{name}-pen" if name in STARTER_NAMES else name


def _latest_run(visit: Visit, cameras: list[CameraCorrections]) -> Run | None:
    own = {each.camera for each in cameras}
    runs = islice(visit.client.training.runs(visit.farm.name), _RUNS_SEARCHED)
    return next((run for run in runs if own & set(run.spec.cameras)), None)


def _waiting_for(run: Run, cameras: list[CameraCorrections]) -> list[str]:
    """The cameras that still count with the model that the run's own has matched or beaten."""
    beaten = {each.camera: each.serving_model for each in run.verdict.comparisons}
    return [
        each.camera
        for each in cameras
        if run.verdict.passed and beaten.get(last_part(each.camera)) == each.serving_model
    ]
