"""The heat map of a video's floor, or of all the pictures of one camera."""

from collections.abc import Sequence

from barncount.domain.distribution import SHORTEST_GAP, Sums, activity, distribution_of
from barncount.domain.times import SECOND
from barncount.inference.floor_map import draw_floor_map
from barncount.inference.result import Result
from barncount.local.inputs import Input
from barncount.local.saving import Album
from barncount.vision.arrays import Floats
from barncount.vision.floor_grid import Floor
from barncount.vision.zones import Zone


class FloorMaps:
    def __init__(self, album: Album, zones: Sequence[Zone], same_camera: bool) -> None:
        self._album, self._floor, self._same_camera = album, Floor(zones), same_camera
        self._sums = Sums()
        self._last: Input | None = None
        self._before: tuple[float, Floats] | None = None

    def add(self, item: Input, result: Result) -> None:
        """Call it in input order."""
        if not item.time:  # A photo, or the first frame of a video.
            self._before = None
            if not self._same_camera:
                self.save()
        if result.density is None:
            return
        density, moved = result.density * self._floor.mask(result.density.shape), None
        if item.time is not None:
            then, before = self._before = self._before or (item.time, density)
            if (gap := round((item.time - then) * SECOND)) >= SHORTEST_GAP:
                moved, self._before = activity(before, density, gap), (item.time, density)
        self._sums += Sums.of_frame(density, self._floor, moved)
        self._last = item

    def save(self) -> None:
        if self._last and self._sums.frames > 1:
            found = distribution_of(self._sums)
            indices = {"evenness": found.evenness, "activity": found.activity}
            notes = [f"{name} {value:.2f}" for name, value in indices.items() if value is not None]
            caption = ", ".join([f"Mean count {found.birds_in_view:.0f}", *notes])
            birds = self._sums.grid / self._sums.frames
            drawn = draw_floor_map(self._last.open(), birds, self._floor, caption)
            self._album.save_floor(self._last, drawn)
        self._sums, self._last = Sums(), None
