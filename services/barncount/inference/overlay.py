"""Draw a count on its picture."""

from collections.abc import Sequence

import cv2
import numpy as np

from barncount.inference.marks import Marks
from barncount.vision.arrays import Floats, Pixels
from barncount.vision.picture import Picture
from barncount.vision.zones import Zone

_WIDTHS = (960, 1920)
_ZONE = (255, 210, 40)
_FONT = cv2.FontFace("uni")


def caption_of(
    count: int | None,
    species: str,
    reason: str | None,
    low: int | None = None,
    high: int | None = None,
) -> str:
    if count is None:
        return f"No count ({reason})"
    return f"{count} {species}{'' if count == 1 else 's'}{range_note(low, high)}"


def range_note(low: int | None, high: int | None) -> str:
    """To follow a count. It is empty where the range adds nothing."""
    return "" if low == high else f" ({low} to {high})"


def draw_count(
    picture: Picture,
    caption: str,
    marks: Marks | None,
    zones: Sequence[tuple[Zone, str]] = (),
    activation: Floats | None = None,
) -> Pixels:
    """The picture at a size that reads well, with boxes or density, captioned zones and a title."""
    canvas = readable(picture)
    size = canvas.shape[1::-1]
    scale, unit = max(size) / max(picture.size), max(size) // 480
    if activation is not None:
        canvas = _heat_map(canvas, activation)
    if marks:
        canvas = marks.draw(canvas, scale, on_heat_map=activation is not None)
    for zone, text in zones:
        corners = np.multiply(zone.corners, size).round().astype(np.int32)
        cv2.polylines(canvas, [corners], True, _ZONE, unit, cv2.LINE_AA)
        draw_label(canvas, text, corners.mean(axis=0), 9 * unit, _ZONE)
    draw_label(canvas, caption, np.zeros(2), 11 * unit, (255, 255, 255))
    return canvas


def readable(picture: Picture) -> Pixels:
    """Its pixels, at a size that reads well."""
    scale = float(np.clip(max(picture.size), *_WIDTHS)) / max(picture.size)
    width, height = (max(1, round(side * scale)) for side in picture.size)
    return picture.resized((width, height))


def _heat_map(canvas: Pixels, activation: Floats) -> Pixels:
    levels = cv2.resize((activation * 255).astype(np.uint8), canvas.shape[1::-1])
    colours = cv2.cvtColor(cv2.applyColorMap(levels, cv2.COLORMAP_TURBO), cv2.COLOR_BGR2RGB)
    return cv2.addWeighted(canvas, 0.5, colours, 0.5, 0)


def draw_label(
    canvas: Pixels, text: str, middle: Floats, height: int, colour: Sequence[int]
) -> None:
    """Text on a black plate, as near to `middle` as the canvas allows."""
    width = cv2.getTextSize((0, 0), text, (0, 0), _FONT, height)[2]
    plate = np.array([width + height, 1.6 * height])
    room = np.maximum(canvas.shape[1::-1] - plate, 0)
    x, y = (middle - plate / 2).clip(0, room).astype(int).tolist()
    cv2.rectangle(canvas, (x, y), (x + int(plate[0]), y + int(plate[1])), (0, 0, 0), -1)
    cv2.putText(canvas, text, (x + height // 2, y + int(1.15 * height)), colour, _FONT, height)
