"""Drawn pens. They test the plumbing, and say nothing of accuracy on a farm."""

import json

import av
import cv2
import numpy as np
from PIL import Image

COATS = {"pig": (232, 190, 180), "chicken": (238, 234, 222)}


def floor(size=(640, 384), seed=0):
    rng = np.random.default_rng(seed)
    stains = cv2.resize(rng.normal(0, 9, (30, 50)), size, interpolation=cv2.INTER_CUBIC)
    pixels = (stains + rng.normal(0, 3, size[::-1]))[..., None] + (88, 80, 70)
    pixels[:, np.arange(size[0]) % 26 < 3] *= 0.55
    return pixels.clip(0, 255).astype(np.uint8)


def pen(species="pig", columns=3, rows=2, size=(640, 384), seed=0, length=None):
    """Pixels and boxes of animals that stand on a grid."""
    rng = np.random.default_rng(seed)
    pixels, boxes = floor(size, seed), []
    length = length or {"pig": 110, "chicken": 34}[species]
    for row, column in np.ndindex(rows, columns):
        middle = (np.array([column, row]) + rng.uniform(0.45, 0.55, 2)) / (columns, rows) * size
        shape = _silhouette(species, size, middle, length, rng.uniform(0, 360))
        depth = cv2.distanceTransform(shape, cv2.DIST_L2, 5)
        shade = 0.6 + 0.4 * np.sqrt(depth / depth.max())
        shadow = cv2.blur(shape.astype(float), (length // 4, length // 4))
        pixels = pixels * (1 - 0.6 * shadow[..., None])
        pixels = np.where(shape[..., None], shade[..., None] * COATS[species], pixels)
        x, y, width, height = cv2.boundingRect(shape)
        boxes.append((x, y, x + width, y + height))
    return cv2.GaussianBlur(pixels.astype(np.uint8), (3, 3), 0), np.array(boxes, float)


def _silhouette(species, size, middle, length, angle):
    """Ellipses of (along, across, half length, half width), in body lengths."""
    parts = {
        "pig": [
            (-0.08, 0, 0.38, 0.16),
            (-0.27, 0, 0.19, 0.17),
            (0.3, 0, 0.15, 0.11),
            (0.44, 0, 0.08, 0.045),
            (0.33, 0.13, 0.045, 0.07),
            (0.33, -0.13, 0.045, 0.07),
        ],
        "chicken": [(0, 0, 0.38, 0.3), (0.4, 0, 0.14, 0.1), (-0.36, 0, 0.16, 0.13)],
    }[species]
    mask = np.zeros(size[::-1], np.uint8)
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    for along, across, *halves in np.array(parts) * length:
        centre = middle + np.array([along * cos - across * sin, along * sin + across * cos])
        cv2.ellipse(mask, (centre.tolist(), [2 * half for half in halves], angle), 1, -1)
    return mask


def with_clock(pixels):
    height, width = pixels.shape[:2]
    corner = (width // 30, height // 12)
    return cv2.putText(pixels.copy(), "2026-01-02 03:04:05", corner, 0, width / 900, (255,) * 3, 2)


def with_noise(pixels, sigma):
    grain = np.random.default_rng(0).normal(0, sigma, (*pixels.shape[:2], 1))
    return (pixels + grain).clip(0, 255).astype(np.uint8)


def lights_off(pixels):
    height, width = pixels.shape[:2]
    y, x = np.mgrid[:height, :width]
    distance = np.hypot(x - 0.6 * width, y - 0.3 * height)[..., None] / width
    lamp = 400 * np.exp(-((distance / 0.04) ** 2)) + 40 * np.exp(-((distance / 0.15) ** 2))
    return with_clock(with_noise(pixels * 0.02 + 12 + lamp, 6))


def fogged(pixels):
    blurred = cv2.GaussianBlur(pixels, (0, 0), pixels.shape[1] / 50)
    return with_clock(with_noise(blurred * 0.25 + 140, 3))


def dim_infrared(pixels):
    return with_clock(with_noise(pixels.mean(axis=2, keepdims=True).repeat(3, axis=2) * 0.25, 2))


def write_video(path, frames, codec="libx264", rate=5, rotation=0, **container_options):
    quiet = {"x265-params": "log-level=none"} if codec == "libx265" else {}
    with av.open(path, "w", container_options=container_options) as container:
        stream = container.add_stream(codec, rate, {"crf": "14", "g": "7", **quiet})
        stream.height, stream.width = frames[0].shape[:2]
        if rotation:
            stream.set_display_rotation(rotation)
        for pixels in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels))))
        container.mux(stream.encode())
    return path


def write_coco(folder, species, pictures=6, name="train.json"):
    folder.mkdir(parents=True, exist_ok=True)
    coco = {"images": [], "annotations": [], "categories": [{"id": 7, "name": species}]}
    for index in range(pictures):
        pixels, boxes = pen(species, columns=2 + index % 2, seed=index)
        Image.fromarray(pixels).save(folder / f"{index}.jpg", quality=92)
        coco["images"].append(
            {"id": index, "file_name": f"{index}.jpg", "width": 640, "height": 384}
        )
        coco["annotations"] += [
            {"image_id": index, "category_id": 7, "bbox": [x1, y1, x2 - x1, y2 - y1]}
            for x1, y1, x2, y2 in boxes.tolist()
        ]
    (folder / name).write_text(json.dumps(coco))
    return folder / name
