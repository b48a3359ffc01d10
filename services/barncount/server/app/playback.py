"""The demo's cameras: files played in a loop, or drawn scenes."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from itertools import count
from pathlib import Path

from barncount.client import Client
from barncount.client.book import Book
from barncount.client.wire import SPECIES
from barncount.common.errors import BarncountError, ServiceError, UnreadableError
from barncount.domain.species import Species
from barncount.local import Counter
from barncount.local.inputs import read_inputs
from barncount.v1 import farms_pb2 as pb
from barncount.vision.drawn import draw_pen
from barncount.vision.picture import encode_jpeg

FARM = "farms/demo"
_EVERY_SECONDS, _WINDOW_SECONDS = 1, 20
_COUNTED_AFTER, _MOVED_AFTER, _LOST_AFTER = 5, 15, 30


@dataclass(frozen=True)
class Reel:
    name: str
    description: str
    species: Species
    images: Callable[[], Iterator[bytes]]
    expected: int | None = None
    handheld: bool = False
    """A user's files may be of several places, or filmed by hand."""
    entries: Mapping[int, Callable[[Book, str], object]] = field(default_factory=dict)
    """By the number of a frame, what is entered in the pen's book just before it."""


def drawn_reels() -> list[Reel]:
    def pigs(rows: int, later_rows: int = 0, after: int = 0) -> Iterator[bytes]:
        for frame in count():
            shown = later_rows if 0 < after <= frame else rows
            yield encode_jpeg(draw_pen("pig", 4, shown, (768, 512), seed=frame)[0])

    def chickens() -> Iterator[bytes]:
        return (encode_jpeg(draw_pen("chicken", 8, 5, seed=frame)[0]) for frame in count())

    def move(book: Book, pen: str) -> None:
        book.record(pen, "move", 4, to=f"{FARM}/pens/finishers", note="The heaviest four")

    def count_by_hand(book: Book, pen: str) -> None:
        book.record(pen, "hand-count", 16, note="Half of them lie out of the camera's view")

    return [
        Reel(
            "growers",
            f"12 pigs. After {_MOVED_AFTER} s, four move to finishers, and that is booked.",
            "pig",
            partial(pigs, 3, 2, _MOVED_AFTER),
            12,
            entries={_MOVED_AFTER: move},
        ),
        Reel(
            "finishers",
            "8 pigs, and 12 after the move.",
            "pig",
            partial(pigs, 2, 3, _MOVED_AFTER),
            8,
        ),
        Reel(
            "weaners",
            f"12 pigs. After {_LOST_AFTER} s, four leave unbooked, which raises an alert.",
            "pig",
            partial(pigs, 3, 2, _LOST_AFTER),
            12,
        ),
        Reel(
            "sows",
            f"its camera sees half of it. After {_COUNTED_AFTER} s, a hand count of 16 makes it "
            "doubtful.",
            "pig",
            partial(pigs, 2),
            entries={_COUNTED_AFTER: count_by_hand},
        ),
        Reel("broilers", "40 chickens.", "chicken", chickens, 40),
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
    images, frames = reel.images(), count()
    while image := await asyncio.to_thread(next, images, None):
        if enter := reel.entries.get(next(frames)):
            # The visitor may have changed the book or the pens, so that it no longer fits.
            with suppress(ServiceError):
                await asyncio.to_thread(enter, client.book, f"{FARM}/pens/{reel.name}")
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
