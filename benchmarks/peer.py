"""Time Ultralytics YOLO26n from JPEG bytes to a count. It runs in an environment of its own.

Usage: peer.py FRAMES BACKEND SHAPE, in a scratch folder. The last line is frames per second.
"""

import sys
import time
from pathlib import Path

import cv2
import numpy as np
from ultralytics import YOLO

SHAPES = {"default": 640, "rectangular": (384, 640)}


def load(backend: str, shape: str) -> YOLO:
    weights = Path(f"{shape}.pt")
    if not weights.exists():
        YOLO("yolo26n.yaml").save(weights)
    if backend == "pytorch":
        return YOLO(weights)
    exported = Path(f"{shape}.onnx" if backend == "onnx" else f"{shape}_openvino_model")
    if not exported.exists():
        YOLO(weights).export(format=backend, imgsz=SHAPES[shape])
    return YOLO(exported, task="detect")


def main(folder: str, backend: str, shape: str) -> None:
    model = load(backend, shape)
    frames = [np.fromfile(path, np.uint8) for path in sorted(Path(folder).iterdir())]

    def count(jpeg: np.ndarray) -> int:
        pixels = cv2.imdecode(jpeg, cv2.IMREAD_COLOR)
        return len(model.predict(pixels, imgsz=SHAPES[shape], verbose=False)[0].boxes)

    for jpeg in frames[:5]:
        count(jpeg)
    started = time.perf_counter()
    for jpeg in frames:
        count(jpeg)
    print(len(frames) / (time.perf_counter() - started))


if __name__ == "__main__":
    main(*sys.argv[1:])
