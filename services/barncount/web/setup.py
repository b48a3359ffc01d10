"""Adding a farm, and adding, correcting and removing its pens."""

from functools import cache
from zoneinfo import available_timezones

from starlette.responses import Response

from barncount.common.errors import ServiceError
from barncount.common.fields import last_part
from barncount.domain.names import clean_name, farm_name
from barncount.v1 import farms_pb2 as pb
from barncount.v1.common_pb2 import SPECIES_CHICKEN, SPECIES_PIG
from barncount.web.forms import number, whole_number
from barncount.web.placing import places_for
from barncount.web.setup_forms import named, require_unchanged, save, setup_page, typed_name
from barncount.web.visit import Visit


def farm(visit: Visit) -> Response:
    if "farm" not in visit.query:
        if not visit.may_add_farms:
            raise ServiceError("PERMISSION_DENIED", "only a manager of all farms can add one")
        return setup_page(visit, "new-farm", time_zones=_time_zones())
    states = {last_part(each.camera): each for each in visit.client.camera_states(visit.farm.name)}
    seen = {view.pen for camera in visit.farm.cameras for view in camera.views}
    return setup_page(
        visit,
        "setup",
        unseen=next((pen.id for pen in visit.farm.pens if pen.id not in seen), ""),
        states=states,
        places=places_for(visit.farm),
        time_zones=sorted({*_time_zones(), visit.farm.time_zone}),
    )


def add_farm(visit: Visit) -> Response:
    name = clean_name(visit.form.get("name", ""), "farm")
    if farm_name(name) in {farm.name for farm in visit.client.list_farms()}:
        raise ServiceError("ALREADY_EXISTS", f"there is a farm {name} already")
    visit.client.apply_farm(
        pb.Farm(name=farm_name(name), time_zone=visit.form.get("time_zone", ""))
    )
    return visit.go_to("/setup", farm=name)


def save_time_zone(visit: Visit) -> Response:
    save(visit, time_zone=visit.form.get("time_zone", ""))
    return visit.go_to("/setup", farm=visit.query["farm"])


def pen(visit: Visit) -> Response:
    found = named(visit, "pen", visit.farm.pens)
    views = _views_of(visit.farm, found)
    return setup_page(
        visit, "setup-pen", pen=found, views=views, shown=[found, *(view for _, view in views)]
    )


def add_pen(visit: Visit) -> Response:
    new = pb.Pen(
        id=typed_name(visit, "pen", visit.farm.pens),
        expected_count=whole_number(visit.form, "expected_count", "Animals in it"),
    )
    save(visit, pens=[_filled(new, visit.form)])
    return visit.go_to("/setup", farm=visit.query["farm"])


def save_pen(visit: Visit) -> Response:
    found = named(visit, "pen", visit.farm.pens)
    name, views = typed_name(visit, "pen", visit.farm.pens, found.id), _views_of(visit.farm, found)
    require_unchanged(visit, found, *(view for _, view in views))
    _filled(found, visit.form)
    for index, (camera, view) in enumerate(views):
        area = number(visit.form, f"area-{index}", f"Floor in view of {camera.id}", "m2")
        view.ClearField("floor_area_m2")
        view.MergeFrom(pb.View(floor_area_m2=area if found.species == SPECIES_CHICKEN else None))
    save(visit, pens=[found], cameras={camera.id: camera for camera, _ in views}.values())
    if name != found.id:
        visit.client.setup.rename_pen(visit.child("pen"), name)
    return visit.go_to("/setup", farm=visit.query["farm"])


def remove_pen(visit: Visit) -> Response:
    visit.client.delete_pen(visit.child("pen"))
    return visit.go_to("/setup", farm=visit.query["farm"])


def _filled(pen: pb.Pen, form: dict[str, str]) -> pb.Pen:
    """What the form doesn't show stays as it is."""
    pen.species = SPECIES_CHICKEN if form.get("species") == "chicken" else SPECIES_PIG
    pen.barn, pen.counting_hours = form.get("barn", ""), form.get("counting_hours", "")
    pen.ClearField("floor_area_m2")
    pen.ClearField("mean_weight_kg")
    pen.MergeFrom(
        pb.Pen(
            floor_area_m2=number(form, "floor_area_m2", "Floor area", "m2"),
            mean_weight_kg=number(form, "mean_weight_kg", "Mean weight", "kg"),
        )
    )
    return pen


def _views_of(farm: pb.Farm, pen: pb.Pen) -> list[tuple[pb.Camera, pb.View]]:
    return [(c, view) for c in farm.cameras for view in c.views if view.pen == pen.id]


@cache
def _time_zones() -> list[str]:
    return sorted(available_timezones())
