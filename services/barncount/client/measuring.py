"""A camera's rectangle as people give it, and what it has measured in words."""

from collections.abc import Iterator

from barncount.client.houses import Houses
from barncount.common.errors import BarncountError, ServiceError
from barncount.v1.farms_pb2 import Camera, Farm
from barncount.vision.floor import Rectangle

_UNSURE = 0.2


def measured_areas(houses: Houses, farm: Farm, camera: Camera) -> Iterator[str]:
    """Sentences on each of its views, and on what the house's estimate still waits for."""
    given, pens = camera.rectangle, {pen.id: pen for pen in farm.pens}
    rectangle = Rectangle(tuple((p.x, p.y) for p in given.corners), given.width_m, given.length_m)
    for view in camera.views if given.corners else ():
        zone = [(p.x, p.y) for p in view.zone]
        if area := view.floor_area_m2 or rectangle.area_m2(zone):
            yield f"Camera {camera.id} sees {area:.1f} m² of {view.pen}."
            # A grower knows this figure, and so sees a mistyped side in it.
            if birds := _birds_in_view(houses, farm.name, view.pen, camera.id):
                yield f"With its {birds:.0f} birds, that is {birds / area:.1f} to the m²."
        if (error := rectangle.error(zone)) > _UNSURE:
            yield (
                f"Corners that are slightly off change that area by {min(1, error):.0%}. "
                "Choose a larger rectangle, or draw the zone closer round it."
            )
        if view.floor_area_m2:
            continue
        if not pens[view.pen].floor_area_m2:
            yield f"To estimate all of {view.pen}, give it its own floor area."
        others = (each for each in farm.cameras if not each.rectangle.corners)
        if left := [each.id for each in others if any(v.pen == view.pen for v in each.views)]:
            yield f"To estimate all of {view.pen}, also measure {', '.join(left)}."


def _birds_in_view(houses: Houses, farm: str, pen: str, camera: str) -> float:
    try:
        return sum(houses.floor_map(f"{farm}/pens/{pen}", f"{farm}/cameras/{camera}").birds)
    except ServiceError:  # It has counted no birds yet.
        return 0


def read_corners(text: str) -> list[tuple[float, float]]:
    """From x,y,x,y,x,y,x,y."""
    try:
        numbers = [float(number) for number in text.split(",")]
        return list(zip(numbers[::2], numbers[1::2], strict=True))
    except ValueError:
        raise BarncountError("write the corners like 0.3,0.4,0.7,0.4,0.8,0.9,0.2,0.9") from None
