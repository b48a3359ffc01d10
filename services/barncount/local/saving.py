"""Write each result as a picture, never over an input or another result."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from barncount.inference.overlay import caption_of, draw_count, range_note
from barncount.inference.result import Result
from barncount.local.inputs import SAVED_SUFFIX, Input
from barncount.vision.arrays import Pixels
from barncount.vision.picture import Picture, encode_jpeg
from barncount.vision.zones import Zone


class Album:
    def __init__(self, folder: Path, species: str, zones: Sequence[Zone], heat_map: bool) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._species, self._zones = folder, species, zones
        self._heat_map = heat_map
        self._uses: Counter[str] = Counter()

    def reserve(self, item: Input) -> Path:
        """A file name of this input's own. Call it in input order."""
        stem = _stem(item)
        if item.time is not None:
            stem += f".{item.time:09.3f}s"
        return self._unused(stem)

    def save_floor(self, last: Input, drawn: Pixels) -> None:
        """A heat map is named after the last input that went into it."""
        self._unused(f"{_stem(last)}.floor").write_bytes(encode_jpeg(drawn))

    def save(self, path: Path, picture: Picture, result: Result) -> None:
        caption = caption_of(result.count, self._species, result.reason, result.low, result.high)
        zones = [
            (zone, f"{zone.name}: {result.zones[zone.name]}{range_note(*bounds)}")
            for zone in self._zones
            if (bounds := result.zone_ranges[zone.name])
        ]
        heat = result.activation if self._heat_map else None
        drawn = draw_count(picture, caption, result.marks, zones, heat)
        path.write_bytes(encode_jpeg(drawn))

    def _unused(self, stem: str) -> Path:
        name = stem
        while self._uses[name.casefold()]:
            self._uses[stem.casefold()] += 1
            name = f"{stem}~{self._uses[stem.casefold()]}"
        self._uses[name.casefold()] += 1
        return self._folder / (name + SAVED_SUFFIX)


def _stem(item: Input) -> str:
    return Path(item.source or "picture").stem[:80]
