"""`barncount up` beside `count --same-camera` at 1080p: frames a second, and the delay.

The sender shares the cores. Start-up is left out of both rates, and second opinions are off.
The delay is that at half the rate of `up`.
"""

import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import cycle, islice
from pathlib import Path

from footage import FULL_HD, write_frames
from installation import command_rate, installation, new_farm
from releases import THIS, Release, parser_for, releases

from barncount.client import Client

ROUNDS = 3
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
        time.sleep(2 * POLL_SECONDS)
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


def measure(release: Release, footage: dict[str, list[Path]]) -> None:
    # Commit f4e4792 has no such option, as it looks for the scale of every frame.
    options = ["--same-camera"] if release == THIS else []
    with installation(release, second_opinions=False, log_level="warning") as up:
        for species, frames in footage.items():
            rounds = [
                (
                    command_rate(frames, species, *options, release=release),
                    service_rate(up.client, frames, species),
                )
                for _ in range(ROUNDS)
            ]
            command, service = map(statistics.median, zip(*rounds, strict=True))
            ratios = ", ".join(f"{served / counted:.2f}" for counted, served in rounds)
            waits = statistics.quantiles(
                delays(up.client, frames[:100], species, service / 2), n=100
            )
            print(f"{release.name}, {CLIPS[species]}")
            print(f"  count {command:.1f} and up {service:.1f} frames/s; ratios {ratios}")
            print(f"  delay at half load: median {waits[49]:.2f} s, p99 {waits[98]:.2f} s")


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--frames", type=int, default=300, help="in a round")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, releases(asked.beside) as measured:
        clips = {
            species: write_frames(asked.data / clip, Path(folder, species), size=FULL_HD)
            for species, clip in CLIPS.items()
        }
        for each in measured:
            measure(each, {s: list(islice(cycle(own), asked.frames)) for s, own in clips.items()})
