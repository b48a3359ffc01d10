"""A recount of 10,000 frames under `up`, beside `barncount count`: its rate and memory."""

import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from itertools import cycle, islice
from pathlib import Path

from footage import write_frames
from installation import command_rate, installation, new_farm
from trivial import write_trivial_models

FRAMES, CLIP = 10_000, "clips/pigs-crowded.mp4"


def main(data: Path, scratch: Path) -> None:
    files = write_frames(data / CLIP, scratch / "frames")
    # The live pass only has to store them, so a trivial graph makes it. The starter recounts.
    with installation(**write_trivial_models(scratch / "models")) as up:
        client, farm = up.client, new_farm(up.client, "pig")
        first, images = datetime.now(UTC) - timedelta(days=2), cycle(map(Path.read_bytes, files))
        times = (first + timedelta(seconds=10 * number) for number in range(FRAMES))
        list(client.send_frames((f"{farm}/cameras/0", time, next(images)) for time in times))
        while not list(
            client.frame_counts(f"{farm}/pens/0", first + timedelta(seconds=10 * (FRAMES - 1)))
        ):
            time.sleep(1)
        before = command_rate(list(islice(cycle(files), 300)), "pig")
        started, tenths = time.perf_counter(), 1
        for recount in client.recounts.watch(client.recounts.start(farm, model="pig").name):
            if recount.frames_done >= tenths * FRAMES / 10:
                print(f"{recount.frames_done} frames: megabytes {up.megabytes()}", flush=True)
                tenths += 1
        rate = recount.frames_done / (time.perf_counter() - started)
        after = command_rate(list(islice(cycle(files), 300)), "pig")
    print(f"recount {rate:.1f} frames/s; count {before:.1f} before and {after:.1f} after")
    print(f"ratio to the faster {rate / max(before, after):.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
