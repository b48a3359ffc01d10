"""The 1080p footage that the benchmarks share."""

from pathlib import Path

import av

CLIPS = {
    "clips/pigs-day.mp4": "pig",
    "clips/pigs-aisle.mp4": "pig",
    "clips/broilers-house.mp4": "chicken",
}
UNTUNED_CLIPS = {"clips/pigs-crowded.mp4": "pig", "clips/broilers-two-pens.mp4": "chicken"}
"""No starter learnt from these, and no setting was chosen on them."""
FULL_HD = (1920, 1080)


def write_frames(
    clip: Path, folder: Path, most: int = 100, size: tuple[int, int] | None = None
) -> list[Path]:
    """Every other frame, as a camera's JPEG."""
    folder.mkdir()
    with av.open(clip) as container:
        for index, frame in zip(range(2 * most), container.decode(video=0), strict=False):
            if index % 2 == 0:
                image = frame.to_image()
                image.resize(size or image.size).save(folder / f"{index:04}.jpg", quality=85)
    return sorted(folder.iterdir())
