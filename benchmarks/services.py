"""`barncount up` beside `barncount count`: frames per second, and the delay at half load.

The sender shares the cores. Start-up is left out of both rates.
"""

import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import cycle, islice
from pathlib import Path

from footage import write_frames
from installation import command_rate, installation, new_farm

from barncount.client import Client

ROUNDS, FRAMES = 3, 200
# Frames that take one pass, so that the services' own cost weighs the most.
CLIPS = {"pig": "clips/pigs-crowded.mp4", "chicken": "clips/broilers-house.mp4"}
POLL_SECONDS = 0.05


def new_camera(client: Client, species: str) -> tuple[str, str]:
    farm = new_farm(client, species)
    return f"{farm}/cameras/0", f"{farm}/pens/0"


def service_rate(client: Client, frames: list[Path], species: str) -> float:
    (camera, pen), started = new_camera(client, species), time.perf_counter()
    list(client.send_frames((camera, datetime.now(UTC), frame.read_bytes()) for frame in frames))
    while client.pen_inventory(pen).estimate.frames < len(frames):
        time.sleep(4 * POLL_SECONDS)
    return len(frames) / (time.perf_counter() - started)


def delays(client: Client, frames: list[Path], species: str, rate: float) -> list[float]:
    """Seconds from when each frame was due to be sent until the history shows it."""
    camera, pen = new_camera(client, species)
    first = time.time() + 0.5
    due = [datetime.fromtimestamp(first + index / rate, UTC) for index in range(len(frames))]

    def send(moment: datetime, frame: Path) -> None:
        time.sleep(max(0, moment.timestamp() - time.time()))
        client.send_frame(camera, moment, frame.read_bytes())

    seen: dict[datetime, float] = {}
    with ThreadPoolExecutor(8) as senders:
        sent = senders.map(send, due, frames)
        while oldest := next((moment for moment in due if moment not in seen), None):
            for row in client.frame_counts(pen, oldest):
                moment = row.capture_time.ToDatetime(UTC)
                seen.setdefault(moment, time.time() - moment.timestamp())
            time.sleep(POLL_SECONDS)
        list(sent)
    return list(seen.values())


def main(data: Path, scratch: Path) -> None:
    with installation() as up:
        client = up.client
        for species, clip in CLIPS.items():
            frames = list(islice(cycle(write_frames(data / clip, scratch / species)), FRAMES))
            rounds = [
                (command_rate(frames, species), service_rate(client, frames, species))
                for _ in range(ROUNDS)
            ]
            command, service = map(statistics.median, zip(*rounds, strict=True))
            ratios = ", ".join(f"{served / counted:.2f}" for counted, served in rounds)
            waits = statistics.quantiles(delays(client, frames, species, service / 2), n=100)
            print(f"{clip}: count {command:.1f} and up {service:.1f} frames/s; ratios {ratios}")
            print(f"  delay at half load: median {waits[49]:.2f} s, p99 {waits[98]:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
