"""Adding, trying, correcting and removing cameras."""

import base64

from starlette.responses import Response

from barncount.v1 import farms_pb2 as pb
from barncount.web.forms import number
from barncount.web.placing import place_of, places_for, view_at, with_views
from barncount.web.setup_forms import (
    named,
    plain_faults,
    require_unchanged,
    save,
    setup_page,
    typed_name,
)
from barncount.web.visit import Visit, render


def camera(visit: Visit) -> Response:
    found = named(visit, "camera", visit.farm.cameras)
    return setup_page(
        visit,
        "setup-camera",
        camera=found,
        state=state_of(visit),
        places=places_for(visit.farm, found.id),
        place=place_of(visit.farm, found.id, found.views[0]) if found.views else "",
    )


def state_of(visit: Visit) -> pb.CameraState:
    states, name = visit.client.camera_states(visit.farm.name), visit.child("camera")
    return next((each for each in states if each.camera == name), pb.CameraState())


def try_address(visit: Visit) -> Response:
    return render("tried", jpeg=base64.b64encode(_picture(visit)).decode())


def add(visit: Visit) -> Response:
    """It starts with the whole picture, since zones are drawn on its first frame."""
    new = pb.Camera(id=typed_name(visit, "camera", visit.farm.cameras))
    _save(visit, new)
    return visit.go_to("/zones", farm=visit.query["farm"], camera=new.id)


def correct(visit: Visit) -> Response:
    found = named(visit, "camera", visit.farm.cameras)
    name = typed_name(visit, "camera", visit.farm.cameras, found.id)
    require_unchanged(visit, found)
    found.handheld = "handheld" in visit.form
    if (every := number(visit.form, "every_seconds", "Seconds between pictures", "s")) is not None:
        found.every_seconds = every
    if "no_address" in visit.form:
        found.url = ""
    _save(visit, found)
    if name != found.id:
        visit.client.setup.rename_camera(visit.child("camera"), name)
    return visit.go_to("/setup", farm=visit.query["farm"])


def remove(visit: Visit) -> Response:
    visit.client.delete_camera(visit.child("camera"))
    return visit.go_to("/setup", farm=visit.query["farm"])


def _save(visit: Visit, camera: pb.Camera) -> None:
    form, changed = visit.form, [camera]
    if "place" in form:
        zone = camera.views[0].zone if camera.views else []
        view = view_at(form["place"], zone, number(form, "area", "Floor in view", "m2"))
        changed = with_views(visit.farm, camera, [view])
    if form.get("url"):
        camera.url = form["url"]
        if "untried" not in form:
            _picture(visit)
    save(visit, cameras=changed)


def _picture(visit: Visit) -> bytes:
    with plain_faults():
        return visit.client.setup.try_camera(visit.farm.name, visit.form.get("url", ""))
