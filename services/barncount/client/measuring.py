"""A camera's rectangle as people give it, and what it has measured in words."""

from collections.abc import Iterator

from barncount.common.errors import BarncountError
from barncount.v1.farms_pb2 import Camera, Farm
from barncount.vision.floor import Rectangle


def measured_areas(farm: Farm, camera: Camera) -> Iterator[str]:
    """A sentence for each of its views, and for what the house's estimate still waits for."""
    given, pens = camera.rectangle, {pen.id: pen for pen in farm.pens}
    rectangle = Rectangle(tuple((p.x, p.y) for p in given.corners), given.width_m, given.length_m)
    for view in camera.views if given.corners else ():
        if area := view.floor_area_m2 or rectangle.area_m2([(p.x, p.y) for p in view.zone]):
            yield f"Camera {camera.id} sees {area:.1f} m² of {view.pen}."
        if view.floor_area_m2:
            continue
        if not pens[view.pen].floor_area_m2:
            yield f"To estimate all of {view.pen}, give it its own floor area."
        others = (each for each in farm.cameras if not each.rectangle.corners)
        if left := [each.id for each in others if any(v.pen == view.pen for v in each.views)]:
            yield f"To estimate all of {view.pen}, also measure {', '.join(left)}."


def read_corners(text: str) -> list[tuple[float, float]]:
    """From x,y,x,y,x,y,x,y."""
    try:
        numbers = [float(number) for number in text.split(",")]
        return list(zip(numbers[::2], numbers[1::2], strict=True))
    except ValueError:
        raise BarncountError("write the corners like 0.3,0.4,0.7,0.4,0.8,0.9,0.2,0.9") from None
