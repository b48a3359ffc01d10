"""Time from process start to result, and peak memory for short and long jobs."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import av
from footage import CLIPS, write_frames

COMMAND = Path(sys.executable).with_name("barncount")
SLOWDOWN = 5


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
    """The clip in a loop, slowed to the 5 frames a second of a typical recorder."""
    with av.open(clip) as source, av.open(path, "w") as looped:
        stream = source.streams.video[0]
        copy = looped.add_stream_from_template(stream)
        for offset in range(0, int(minutes * 60 / stream.time_base / SLOWDOWN), stream.duration):
            source.seek(0)
            for packet in source.demux(stream):
                if packet.size:
                    packet.pts = (packet.pts + offset) * SLOWDOWN
                    packet.dts = (packet.dts + offset) * SLOWDOWN
                    packet.stream = copy
                    looped.mux(packet)
    return path


def main(data: Path, scratch: Path) -> None:
    for species, clip in CLIPS.items():
        frames = write_frames(data / clip, scratch / species)
        seconds, megabytes = zip(*(run(frames[0], species) for _ in range(9)), strict=True)
        print(f"{species}, one photo: {statistics.median(seconds):.2f} s, {max(megabytes):.0f} MB")
    for number in (100, 10_000):
        folder = many_images(sorted((scratch / "chicken").iterdir()), number, scratch / str(number))
        print("chicken, {} images: {:.0f} s, {:.0f} MB".format(number, *run(folder, "chicken")))
    for minutes in (1, 60):
        video = long_video(data / CLIPS["pig"], minutes, scratch / f"{minutes}.mkv")
        print("pig, {} min of video: {:.0f} s, {:.0f} MB".format(minutes, *run(video, "pig")))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
