"""A model and its options, ready to count."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2

from barncount.common.errors import BarncountError, UnreadableError, ZoneError
from barncount.domain.species import Species
from barncount.inference.counting import count_picture
from barncount.inference.loading import load_ensemble
from barncount.inference.result import Result
from barncount.local.floor_maps import FloorMaps
from barncount.local.inputs import Input, read_inputs
from barncount.local.parallel import map_ahead
from barncount.local.saving import Album
from barncount.local.scale_memory import ScaleMemory
from barncount.vision.arrays import Pixels
from barncount.vision.picture import Picture
from barncount.vision.zones import Zone

PathName = str | os.PathLike[str]


class Counter:
    """Counts one species. Threads may share it.

    A bad option raises `BarncountError`. A bad picture is a `Result` with the status `error`.
    """

    def __init__(
        self,
        species: Species,
        *,
        model: str | None = None,
        ensemble: Sequence[str] = (),
        tta: bool = False,
        zones: Sequence[Zone] = (),
        min_score: float | None = None,
        threads: int | None = None,
    ) -> None:
        names = [zone.name for zone in zones]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ZoneError(f"two zones are named '{repeated[0]}'")
        if threads is not None and threads < 1:
            raise BarncountError(f"threads must be 1 or more, not {threads}")
        self._ensemble = load_ensemble(species, model, ensemble, tta, min_score)
        self._zones = tuple(zones)
        # A picture for each core beats all cores on each picture, and overlaps the decoding.
        self._threads = threads or cv2.getNumberOfCPUs()  # It heeds a container's quota.

    def count(self, image: PathName | bytes | Pixels, *, scale: int | None = None) -> Result:
        """Count an image file, the bytes of one, or an array of RGB pixels.

        The `scale` of an earlier result from the same camera makes it faster.
        """
        if isinstance(image, str | os.PathLike):
            item = Input(os.fspath(image), partial(Picture.open, Path(image)))
        elif isinstance(image, bytes):
            item = Input(None, partial(Picture.open, image))
        else:
            item = Input(None, partial(Picture.from_pixels, image))
        return self._count(item, None, scale)

    def count_paths(
        self,
        paths: PathName | Iterable[PathName],
        *,
        every: float = 1,
        same_camera: bool = False,
        save: PathName | None = None,
        heat_map: bool = False,
        on_progress: Callable[[float], None] | None = None,
    ) -> Iterator[Result]:
        """Count images, videos and folders on all threads, and yield the results in input order."""
        if not 0 < every < math.inf:
            raise BarncountError(f"the seconds between frames must be above 0, not {every}")
        if heat_map and save is None:
            raise BarncountError("a heat map goes on the saved pictures, so it needs --save")
        named = [paths] if isinstance(paths, str | os.PathLike) else paths
        species = self._ensemble.species
        album = None if save is None else Album(Path(save), species, self._zones, heat_map)
        items = read_inputs((os.fspath(path) for path in named), every)
        jobs = self._jobs(items, same_camera, album)
        maps = album and FloorMaps(album, self._zones, same_camera)
        for (item, _), result in map_ahead(lambda job: job[1](), jobs, self._threads):
            if on_progress:
                on_progress(item.progress)
            if maps:
                maps.add(item, result)
            yield result
        if maps:
            maps.save()

    def _jobs(
        self, items: Iterable[Input], same_camera: bool, album: Album | None
    ) -> Iterator[tuple[Input, Callable[[], Result]]]:
        memory = ScaleMemory()
        for item in items:
            if not (same_camera or item.time):  # A photo, or the first frame of a video.
                memory = ScaleMemory()
            save = partial(album.save, album.reserve(item)) if album else None
            yield item, memory.job(partial(self._count, item, save))

    def _count(
        self, item: Input, save: Callable[[Picture, Result], None] | None, scale: int | None
    ) -> Result:
        try:
            picture = item.open()
            result = count_picture(picture, self._ensemble, self._zones, scale)
            if save:
                save(picture, result)
        except UnreadableError as error:
            names = [zone.name for zone in self._zones]
            result = Result(
                status="error",
                reason=str(error),
                model=self._ensemble.label,
                zones=dict.fromkeys(names),
                zone_ranges=dict.fromkeys(names),
            )
        return replace(result, source=item.source, time=item.time)
