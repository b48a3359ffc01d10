"""The demo's cameras: files played in a loop, or drawn scenes."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from itertools import count
from pathlib import Path

from barncount.client import Client
from barncount.client.wire import SPECIES
from barncount.common.errors import BarncountError, UnreadableError
from barncount.domain.species import Species
from barncount.local import Counter
from barncount.local.inputs import read_inputs
from barncount.v1 import farms_pb2 as pb
from barncount.vision.drawn import draw_pen
from barncount.vision.picture import encode_jpeg

FARM = "farms/demo"
_EVERY_SECONDS, _WINDOW_SECONDS = 1, 20
_PIGS_LEAVE_AFTER = 20


@dataclass(frozen=True)
class Reel:
    name: str
    description: str
    species: Species
    images: Callable[[], Iterator[bytes]]
    expected: int | None = None
    handheld: bool = False
    """A user's files may be of several places, or filmed by hand."""


def drawn_reels() -> list[Reel]:
    def pigs() -> Iterator[bytes]:
        for frame in count():
            rows = 3 if frame < _PIGS_LEAVE_AFTER else 2
            yield encode_jpeg(draw_pen("pig", 4, rows, (768, 512), seed=frame)[0])

    def chickens() -> Iterator[bytes]:
        return (encode_jpeg(draw_pen("chicken", 8, 5, seed=frame)[0]) for frame in count())

    note = "simulated: drawn scenes, counted by the real model"
    return [
        Reel("simulated-pigs", f"{note}. Four leave after {_PIGS_LEAVE_AFTER} s.", "pig", pigs, 12),
        Reel("simulated-chickens", f"{note}.", "chicken", chickens, 40),
    ]


def file_reels(files: Sequence[Path], species: Species | None) -> list[Reel]:
    reels = []
    for number, path in enumerate(files, 1):
        try:
            first = next(read_inputs([str(path)], _EVERY_SECONDS)).encoded()
        except BarncountError as error:
            raise UnreadableError(f"{path}: {error}") from None
        shown = species or _species_in(first)
        note = f"{path}, as {shown}s" + ("" if species else " (--species chooses)")
        reels.append(Reel(f"pen-{number}", note, shown, partial(_looped, path), handheld=True))
    return reels


@asynccontextmanager
async def playing(client: Client, reels: Sequence[Reel]) -> AsyncIterator[None]:
    farm = pb.Farm(name=FARM)
    for reel in reels:
        pen = farm.pens.add(
            id=reel.name, species=SPECIES[reel.species], expected_count=reel.expected
        )
        pen.window_seconds = pen.alert_after_seconds = _WINDOW_SECONDS
        farm.cameras.add(id=reel.name, views=[pb.View(pen=reel.name)], handheld=reel.handheld)
    await asyncio.to_thread(client.apply_farm, farm)
    async with asyncio.TaskGroup() as group:
        players = [group.create_task(_play(client, reel)) for reel in reels]
        yield
        for player in players:
            player.cancel()


async def _play(client: Client, reel: Reel) -> None:
    images = reel.images()
    while image := await asyncio.to_thread(next, images, None):
        send = partial(client.send_frame, f"{FARM}/cameras/{reel.name}", datetime.now(UTC), image)
        await asyncio.gather(asyncio.to_thread(send), asyncio.sleep(_EVERY_SECONDS))


def _looped(path: Path) -> Iterator[bytes]:
    """A single picture is played once, as a camera that repeats it would be frozen."""
    played = 2
    while played > 1:
        played = 0
        for item in read_inputs([str(path)], _EVERY_SECONDS):
            try:
                yield item.encoded()
            except BarncountError:
                continue
            played += 1


def _species_in(image: bytes) -> Species:
    # The pig model has learnt that birds are no pigs. The chicken model sees birds in a pig.
    pigs, birds = (Counter(species).count(image).count or 0 for species in SPECIES)
    return "chicken" if birds > 8 * pigs else "pig"
