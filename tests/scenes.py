"""Drawn pens. They test the plumbing, and say nothing of accuracy on a farm."""

import json

import av
import cv2
import numpy as np
from PIL import Image

from barncount.vision.drawn import draw_floor as floor
from barncount.vision.drawn import draw_pen as pen

__all__ = ["floor", "pen"]


def with_clock(pixels):
    height, width = pixels.shape[:2]
    corner = (width // 30, height // 12)
    return cv2.putText(pixels.copy(), "2026-01-02 03:04:05", corner, 0, width / 900, (255,) * 3, 2)


def with_noise(pixels, sigma):
    grain = np.random.default_rng(0).normal(0, sigma, (*pixels.shape[:2], 1))
    return (pixels + grain).clip(0, 255).astype(np.uint8)


def knocked(pixels, right=0.0, down=0.0, degrees=0.0, zoom=1.0):
    """`right` and `down` are shares of the width."""
    height, width = pixels.shape[:2]
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, zoom)
    matrix[:, 2] += right * width, down * width
    return cv2.warpAffine(pixels, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)


def lights_off(pixels):
    height, width = pixels.shape[:2]
    y, x = np.mgrid[:height, :width]
    distance = np.hypot(x - 0.6 * width, y - 0.3 * height)[..., None] / width
    lamp = 400 * np.exp(-((distance / 0.04) ** 2)) + 40 * np.exp(-((distance / 0.15) ** 2))
    return with_clock(with_noise(pixels * 0.02 + 12 + lamp, 6))


def fogged(pixels):
    blurred = cv2.GaussianBlur(pixels, (0, 0), pixels.shape[1] / 50)
    return with_clock(with_noise(blurred * 0.25 + 140, 3))


def thinly_fogged(pixels):
    blurred = cv2.GaussianBlur(pixels, (0, 0), pixels.shape[1] / 120)
    return with_clock(with_noise(blurred * 0.7 + 57, 1))


def dim_infrared(pixels):
    return with_clock(with_noise(pixels.mean(axis=2, keepdims=True).repeat(3, axis=2) * 0.25, 2))


def write_video(
    path, frames, codec="libx264", rate=5, rotation=0, aspect=None, **container_options
):
    quiet = {"x265-params": "log-level=none"} if codec == "libx265" else {}
    with av.open(path, "w", container_options=container_options) as container:
        stream = container.add_stream(codec, rate, {"crf": "14", "g": "7", **quiet})
        stream.height, stream.width = frames[0].shape[:2]
        if aspect:
            stream.codec_context.sample_aspect_ratio = aspect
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
