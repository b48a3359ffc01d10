"""Other lamps and other cameras: colour casts, infrared, uneven light, blur and noise."""

import cv2
import numpy as np
from numpy.random import Generator

from barncount.vision.arrays import Pixels
from barncount_training.augment.scene import log_uniform


def vary_lighting(pixels: Pixels, animal_size: float, rng: Generator) -> Pixels:
    side = len(pixels)
    if rng.random() < 0.9:
        pixels = cv2.transform(pixels, _colour_matrix(rng))
        pixels = cv2.LUT(pixels, _tone_curve(rng))
    if rng.random() < 0.4:
        knots = np.exp(rng.normal(-0.1, 0.35, (rng.integers(2, 6),) * 2)).astype(np.float32)
        light = cv2.resize(knots, (side, side))
        pixels = cv2.multiply(pixels, cv2.merge([light] * 3), dtype=cv2.CV_8U)
    if rng.random() < 0.25:
        pixels = cv2.GaussianBlur(
            pixels, (0, 0), rng.uniform(0.4, 0.6 + min(animal_size, 100) / 60)
        )
    elif rng.random() < 0.15:
        pixels = cv2.addWeighted(pixels, 1.8, cv2.GaussianBlur(pixels, (5, 5), 0), -0.8, 0)
    if rng.random() < 0.25:
        grain = rng.standard_normal((side, side), np.float32) * np.float32(rng.uniform(2, 9))
        pixels = cv2.add(pixels, cv2.merge([grain] * 3), dtype=cv2.CV_8U)
    if rng.random() < 0.2:
        _, jpeg = cv2.imencode(
            ".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(25, 80))]
        )
        pixels = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
    return pixels


def denoise(pixels: Pixels, animal_size: float, rng: Generator) -> Pixels:
    """Smooth away feathers and keep outlines."""
    reach = int(np.clip(animal_size / 5, 3, 9))
    return cv2.bilateralFilter(pixels, reach, rng.uniform(25, 90), reach)


def _colour_matrix(rng: Generator) -> Pixels:
    grey = np.tile(rng.dirichlet((6, 8, 3)), (3, 1))
    if rng.random() < 0.22:
        return grey
    cast = np.exp(rng.normal(0, rng.choice([0.05, 0.2], p=[0.7, 0.3]), (3, 1)))
    saturated: Pixels = grey + (np.eye(3) - grey) * rng.uniform(0.4, 1.5)
    return cast * saturated


def _tone_curve(rng: Generator) -> Pixels:
    tones = np.linspace(0, 1, 256) ** log_uniform(rng, 0.65, 1.6)
    gain = log_uniform(rng, 0.7, 1.35) if rng.random() < 0.85 else log_uniform(rng, 0.25, 0.7)
    haze = rng.uniform(0, 0.4) * (rng.random() < 0.2)
    curve: Pixels = (255 * (tones * gain * (1 - haze) + haze * 0.6)).clip(0, 255).astype(np.uint8)
    return curve
