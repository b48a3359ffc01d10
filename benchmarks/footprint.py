"""Time from process start to result, and peak memory for short and long jobs."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path

import av
from footage import CLIPS, FULL_HD, write_frames

from barncount.inference.repository import RECORD, find_model

COMMAND = Path(sys.executable).with_name("barncount")
SMALL_CLIP = "clips/pigs-crowded.mp4"


def run(path: Path, species: str) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    started = time.perf_counter()
    command = [COMMAND, "count", path, "--species", species]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"counting {path} failed")
    return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6


def many_images(frames: list[Path], number: int, folder: Path) -> Path:
    folder.mkdir()
    for index, frame in enumerate(islice(cycle(frames), number)):
        (folder / f"{index:05}.jpg").hardlink_to(frame)
    return folder


def long_video(clip: Path, minutes: int, path: Path) -> Path:
    with av.open(clip) as source, av.open(path, "w") as looped:
        stream = source.streams.video[0]
        copy = looped.add_stream_from_template(stream)
        for offset in range(0, int(minutes * 60 / stream.time_base), stream.duration):
            source.seek(0)
            for packet in source.demux(stream):
                if packet.size:
                    packet.pts, packet.dts = packet.pts + offset, packet.dts + offset
                    packet.stream = copy
                    looped.mux(packet)
    return path


@contextmanager
def short_sighted_starter(repository: Path) -> Iterator[None]:
    """One small pass for each picture. A leak shows as well, and in a tenth of the time."""
    starter = find_model(None, "pig").folder
    path = shutil.copytree(starter, repository / starter.name) / RECORD
    record = json.loads(path.read_bytes())
    record["settings"] |= {"first_pixels": 160 * 96, "accepted_sizes": [1, 1000]}
    path.write_text(json.dumps(record))
    os.environ["BARNCOUNT_MODEL_REPOSITORY"] = str(repository)
    yield
    del os.environ["BARNCOUNT_MODEL_REPOSITORY"]


def show(job: str, path: Path, species: str) -> None:
    print("{}, {}: {:.1f} s, {:.0f} MB".format(species, job, *run(path, species)), flush=True)


def main(data: Path, scratch: Path) -> None:
    for clip, species in CLIPS.items():
        folder = scratch / Path(clip).stem
        frames = write_frames(data / clip, folder, 60, FULL_HD)
        seconds, megabytes = zip(*(run(frames[0], species) for _ in range(9)), strict=True)
        print(f"{clip}, one photo: {statistics.median(seconds):.2f} s, {max(megabytes):.0f} MB")
        show(f"{len(frames)} photos", folder, species)
        show("the video", data / clip, species)
    small = write_frames(data / SMALL_CLIP, scratch / "small")
    with short_sighted_starter(scratch / "models"):
        for number in (100, 10_000):
            folder = many_images(small, number, scratch / str(number))
            show(f"{number} small images, seen at 160 by 96", folder, "pig")
    for minutes in (1, 60):
        video = long_video(data / SMALL_CLIP, minutes, scratch / f"{minutes}.mkv")
        show(f"{minutes} min of small video", video, "pig")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
