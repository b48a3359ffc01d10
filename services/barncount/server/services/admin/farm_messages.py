"""A farm, from its message and back."""

from collections.abc import Iterable
from typing import TypeVar

from barncount.cameras.address import AddressRule, CameraUrl
from barncount.client.wire import SPECIES, SPECIES_NAMES
from barncount.common.errors import CameraError, ServiceError
from barncount.domain import names
from barncount.domain.farm import DEFAULT_EVERY_SECONDS, Camera, Change, Farm, Pen, View
from barncount.server.store.farms import UNREADABLE_URL
from barncount.v1 import common_pb2
from barncount.v1 import farms_pb2 as pb
from barncount.vision.floor import Rectangle

Item = TypeVar("Item")


def read_farm(message: pb.Farm, name: str, rule: AddressRule) -> Farm:
    pens = _by_name("pen", ((pen.id, _read_pen(pen)) for pen in message.pens))
    cameras = _by_name("camera", ((c.id, _read_camera(c, rule)) for c in message.cameras))
    return Farm(name, message.time_zone, pens, cameras)


def write_farm(farm: Farm) -> pb.Farm:
    pens = [_write_pen(name, pen) for name, pen in farm.pens.items()]
    cameras = [
        pb.Camera(
            id=name,
            origin=_origin(camera.url),
            every_seconds=camera.every_seconds,
            handheld=camera.handheld,
            views=map(write_view, camera.views),
            rectangle=_write_rectangle(camera.rectangle),
        )
        for name, camera in farm.cameras.items()
    ]
    return pb.Farm(
        name=names.farm_name(farm.name), time_zone=farm.time_zone, pens=pens, cameras=cameras
    )


def write_change(change: Change) -> pb.Change:
    action = pb.Change.Action.Value(f"ACTION_{change.action.upper()}")
    return pb.Change(action=action, resource=change.resource, details=change.details)


def check_url(url: str, rule: AddressRule, subject: str) -> None:
    try:
        rule.check_unresolved(CameraUrl.parse(url))
    except CameraError as error:
        raise ServiceError("INVALID_ARGUMENT", f"{subject}: {error}") from None


def _by_name(kind: str, items: Iterable[tuple[str, Item]]) -> dict[str, Item]:
    found: dict[str, Item] = {}
    for text, item in items:
        name = names.clean_name(text, kind)
        if name in found:
            raise ServiceError("INVALID_ARGUMENT", f"two {kind}s are named {name}")
        found[name] = item
    return found


def _read_pen(pen: pb.Pen) -> Pen:
    if pen.species not in SPECIES_NAMES:
        raise ServiceError("INVALID_ARGUMENT", f"pen {pen.id} needs a species")
    given = {field.name: value for field, value in pen.ListFields() if field.name != "id"}
    given["species"] = SPECIES_NAMES[pen.species]
    given["barn"] = pen.barn and names.clean_name(pen.barn, "barn")
    return Pen(**given)


def _write_pen(name: str, pen: Pen) -> pb.Pen:
    settings = {key: value for key, value in vars(pen).items() if key != "species"}
    return pb.Pen(id=name, species=SPECIES[pen.species], **settings)


def _read_camera(camera: pb.Camera, rule: AddressRule) -> Camera:
    if camera.url:
        check_url(camera.url, rule, f"camera {camera.id}")
    return Camera(
        tuple(map(_read_view, camera.views)),
        camera.url if camera.HasField("url") else None,
        camera.every_seconds if camera.HasField("every_seconds") else DEFAULT_EVERY_SECONDS,
        camera.handheld,
        _read_rectangle(camera) if camera.HasField("rectangle") else None,
    )


def _read_rectangle(camera: pb.Camera) -> Rectangle:
    given = camera.rectangle
    rectangle = Rectangle(tuple((p.x, p.y) for p in given.corners), given.width_m, given.length_m)
    if any(rectangle) and (fault := rectangle.fault):
        raise ServiceError("INVALID_ARGUMENT", f"the rectangle of camera {camera.id} {fault}")
    return rectangle


def _write_rectangle(rectangle: Rectangle | None) -> pb.Rectangle | None:
    if rectangle is None:
        return None
    corners = [common_pb2.Point(x=x, y=y) for x, y in rectangle.corners]
    return pb.Rectangle(corners=corners, width_m=rectangle.width_m, length_m=rectangle.length_m)


def _read_view(view: pb.View) -> View:
    return View(
        names.clean_name(view.pen, "pen"),
        tuple((point.x, point.y) for point in view.zone),
        view.floor and names.clean_name(view.floor, "floor"),
        view.floor_area_m2 if view.HasField("floor_area_m2") else None,
    )


def write_view(view: View) -> pb.View:
    zone = [common_pb2.Point(x=x, y=y) for x, y in view.zone]
    return pb.View(pen=view.pen, zone=zone, floor=view.floor, floor_area_m2=view.floor_area_m2)


def _origin(url: str | None) -> str:
    return CameraUrl.parse(url).origin if url and url != UNREADABLE_URL else ""
