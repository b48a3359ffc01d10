"""The 1080p footage that the benchmarks share."""

from pathlib import Path

import av

CLIPS = {"pig": "clips/pigs-aisle.mp4", "chicken": "clips/broilers-house.mp4"}


def write_frames(clip: Path, folder: Path, most: int = 100) -> list[Path]:
    """Every other frame, as a camera's JPEG."""
    folder.mkdir()
    with av.open(clip) as container:
        for index, frame in enumerate(container.decode(video=0)):
            if index % 2 == 0 and index < 2 * most:
                frame.to_image().save(folder / f"{index:04}.jpg", quality=85)
    return sorted(folder.iterdir())
