"""Time Ultralytics YOLO26n from JPEG bytes to a count. It runs in an environment of its own.

Usage: peer.py FRAMES BACKEND, in a scratch folder. The last line is frames per second.
"""

import sys
import time
from pathlib import Path

import cv2
import numpy as np
from ultralytics import YOLO

SHAPE = (384, 640)  # Its fastest for a 16:9 picture.


def load(backend: str) -> YOLO:
    weights = Path("peer.pt")
    if not weights.exists():
        YOLO("yolo26n.yaml").save(weights)
    exported = Path("peer.onnx" if backend == "onnx" else "peer_openvino_model")
    if not exported.exists():
        YOLO(weights).export(format=backend, imgsz=SHAPE)
    return YOLO(exported, task="detect")


def main(folder: str, backend: str) -> None:
    model = load(backend)
    frames = [np.fromfile(path, np.uint8) for path in sorted(Path(folder).iterdir())]

    def count(jpeg: np.ndarray) -> int:
        pixels = cv2.imdecode(jpeg, cv2.IMREAD_COLOR)
        return len(model.predict(pixels, imgsz=SHAPE, verbose=False)[0].boxes)

    for jpeg in frames[:5]:
        count(jpeg)
    started = time.perf_counter()
    for jpeg in frames:
        count(jpeg)
    print(len(frames) / (time.perf_counter() - started))


if __name__ == "__main__":
    main(*sys.argv[1:])
