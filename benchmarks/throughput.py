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
from footage import CLIPS, FULL_HD, UNTUNED_CLIPS, write_frames

from barncount import Counter

HERE = Path(__file__).resolve().parent
ROUNDS = 3
PEERS = ("onnx", "openvino")
OFFLINE = {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "ORT_DISABLE_TELEMETRY": "1"}


def own_speed(counter: Counter, frames: list[Path]) -> tuple[float, float]:
    """Frames a second, and the median count."""
    list(counter.count_paths(frames[:5], same_camera=True))
    started = time.perf_counter()
    counts = [result.count for result in counter.count_paths(frames, same_camera=True)]
    return len(counts) / (time.perf_counter() - started), statistics.median(counts)


def peer_speed(frames: Path, backend: str) -> float:
    command = [HERE / ".peer/bin/python", HERE / "peer.py", frames, backend]
    environment = os.environ | OFFLINE | {"YOLO_CONFIG_DIR": str(frames.parent)}
    output = subprocess.check_output(command, cwd=frames.parent, env=environment, text=True)
    return float(output.split()[-1])


def main(data: Path, scratch: Path) -> None:
    cv2.setNumThreads(1)  # As the command does.
    for clip, species in (CLIPS | UNTUNED_CLIPS).items():
        folder = scratch / Path(clip).stem
        frames, counter = write_frames(data / clip, folder, 60, FULL_HD), Counter(species)
        speeds = defaultdict(list)
        for _ in range(ROUNDS):
            speed, count = own_speed(counter, frames)
            speeds["barncount"].append(speed)
            for peer in PEERS:
                speeds[f"YOLO26n on {peer}"].append(peer_speed(folder, peer))
        own = statistics.median(speeds["barncount"])
        print(f"{clip}, {count:g} counted: median frames a second (range), and our ratio to it")
        for name, runs in speeds.items():
            speed = statistics.median(runs)
            print(f"  {name:32}{speed:6.1f} ({min(runs):.1f}-{max(runs):.1f}) {own / speed:5.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
