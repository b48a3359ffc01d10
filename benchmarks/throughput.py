"""Frames per second from 1080p JPEG to count, beside the peer's, in alternating rounds."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import cv2
from footage import CLIPS, write_frames

from barncount import Counter

HERE = Path(__file__).resolve().parent
ROUNDS = 2
PEERS = [
    ("pytorch", "default"),
    ("onnx", "default"),
    ("openvino", "default"),
    ("onnx", "rectangular"),
    ("openvino", "rectangular"),
]
OFFLINE = {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "ORT_DISABLE_TELEMETRY": "1"}


def own_speed(counter: Counter, frames: list[Path]) -> float:
    list(counter.count_paths(frames[:5]))
    started = time.perf_counter()
    counted = sum(result.status == "ok" for result in counter.count_paths(frames))
    return counted / (time.perf_counter() - started)


def peer_speed(frames: Path, backend: str, shape: str) -> float:
    command = [HERE / ".peer/bin/python", HERE / "peer.py", frames, backend, shape]
    environment = os.environ | OFFLINE | {"YOLO_CONFIG_DIR": str(frames.parent)}
    output = subprocess.check_output(command, cwd=frames.parent, env=environment, text=True)
    return float(output.split()[-1])


def main(data: Path, scratch: Path) -> None:
    cv2.setNumThreads(1)  # As the command does.
    for species, clip in CLIPS.items():
        frames, counter = write_frames(data / clip, scratch / species, 40), Counter(species)
        speeds = defaultdict(list)
        for _ in range(ROUNDS):
            speeds["barncount"].append(own_speed(counter, frames))
            for peer in PEERS:
                speeds["YOLO26n {}, {}".format(*peer)].append(peer_speed(scratch / species, *peer))
        own = statistics.median(speeds["barncount"])
        print(f"{clip}: median frames per second (range), and barncount's ratio to it")
        for name, runs in speeds.items():
            speed = statistics.median(runs)
            print(f"  {name:32}{speed:6.1f} ({min(runs):.1f}-{max(runs):.1f}) {own / speed:5.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
