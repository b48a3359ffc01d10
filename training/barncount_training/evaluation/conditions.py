"""Sort pictures by lighting, occlusion and density: as the labels say, or else by these rules."""

import cv2
import numpy as np

from barncount.domain.species import Species
from barncount.vision.boxes import covered_shares
from barncount.vision.picture import Picture
from barncount_training.datasets.example import Example

_DARK, _BRIGHT = 70, 140
_LEAST_COLOUR = 3
_HIDDEN, _MOST_OF_THEM = 0.4, 0.5
_DENSITY_STEPS = {"pig": (10, 25), "chicken": (100, 200)}


def conditions_of(example: Example, species: Species) -> dict[str, str]:
    level = int(np.searchsorted(_DENSITY_STEPS[species], len(example.boxes), "right"))
    by_rule = {
        "lighting": _lighting(example),
        "occlusion": _occlusion(example),
        "density": ("low", "medium", "high")[level],
    }
    return by_rule | example.conditions


def _lighting(example: Example) -> str:
    pixels = Picture.open(example.path).resized((96, 96))
    brightness = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).mean()
    if brightness < _DARK:
        return "dark"
    if np.ptp(pixels, axis=2).mean() < _LEAST_COLOUR:
        return "infrared"
    return "bright" if brightness > _BRIGHT else "regular"


def _occlusion(example: Example) -> str:
    if example.has_points:
        return "unknown"
    hidden = int((covered_shares(example.boxes) > _HIDDEN).sum())
    if example.occluded is not None:
        hidden = len(example.occluded)
    return "heavy" if hidden > _MOST_OF_THEM * len(example.boxes) else "slight"
