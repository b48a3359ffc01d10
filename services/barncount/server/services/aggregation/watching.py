"""Follow a farm's inventory: woken when a pen is counted, and polling for staleness and edits.

All who watch one farm share one feed, which works out each change once.
"""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import suppress

from barncount.domain.names import pen_name
from barncount.server.services.aggregation.inventories import pen_inventories
from barncount.server.store.database import Database
from barncount.server.store.lookup import find_farm, pens_of_farm
from barncount.v1 import aggregation_pb2 as pb

_POLL_SECONDS, _PAUSE_SECONDS = 5, 0.2
_MESSAGES_A_SECOND = 200  # To a farm's watchers together. More would slow other calls.


class _Watch:
    def __init__(self) -> None:
        self.unsent: set[str] = set()
        """The pens that changed or were removed. For a slow client, changes merge here."""
        self.woken = asyncio.Event()


class _Feed:
    def __init__(self, database: Database, farm: str) -> None:
        self._database, self._farm = database, farm
        self.pens: dict[str, pb.PenInventory] = {}
        self.watches: set[_Watch] = set()
        self.joining: set[_Watch] = set()
        self._names: dict[int, str] = {}
        self._counted: set[int] = set()
        self._woken = asyncio.Event()
        self.task = asyncio.create_task(self._run())
        self.task.add_done_callback(self._pass_on_failure)

    def join(self, watch: _Watch) -> None:
        """Its first message comes from a reading that starts after this."""
        self.joining.add(watch)
        self._woken.set()

    def hear(self, pen_ids: set[int]) -> None:
        if own := pen_ids & self._names.keys():
            self._counted |= own
            self._woken.set()

    async def _run(self) -> None:
        next_poll = 0.0
        while True:
            only: set[int] | None = self._counted
            joined, self._counted = set(self.joining), set()
            if joined or time.monotonic() >= next_poll:
                only, next_poll = None, time.monotonic() + _POLL_SECONDS
            self._woken.clear()
            self._names, found = await asyncio.to_thread(self._read, only)
            changed = self._update(found)
            self.watches |= joined & self.joining
            self.joining -= joined
            for watch in self.watches if changed else joined:
                watch.unsent |= changed
                watch.woken.set()
            await asyncio.sleep(max(_PAUSE_SECONDS, len(self.watches) / _MESSAGES_A_SECOND))
            with suppress(TimeoutError):
                await asyncio.wait_for(self._woken.wait(), next_poll - time.monotonic())

    def _read(self, only: set[int] | None) -> tuple[dict[int, str], list[pb.PenInventory]]:
        with self._database.read() as connection:
            pens = pens_of_farm(connection, find_farm(connection, self._farm))
            names = {pen.id: pen_name(pen.farm, pen.name) for pen in pens}
            wanted = [pen for pen in pens if only is None or pen.id in only]
            return names, pen_inventories(connection, wanted)

    def _update(self, found: list[pb.PenInventory]) -> set[str]:
        """Returns the pens that changed or were removed."""
        changed = {pen.pen for pen in found if _ageless(pen) != _ageless(self.pens.get(pen.pen))}
        known = self.pens | {pen.pen: pen for pen in found}
        self.pens = {name: known[name] for name in self._names.values() if name in known}
        return changed | (known.keys() - self.pens.keys())

    def _pass_on_failure(self, _: object) -> None:
        for watch in self.watches | self.joining:
            watch.woken.set()


class Watchers:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._event_loop = asyncio.get_running_loop()
        self._feeds: dict[str, _Feed] = {}

    def hear(self, pen_ids: set[int]) -> None:
        """Called from the listener's thread."""
        if self._feeds:
            self._event_loop.call_soon_threadsafe(self._wake, pen_ids)

    async def follow(self, farm: str) -> AsyncGenerator[pb.WatchInventoryResponse, None]:
        if farm not in self._feeds or self._feeds[farm].task.done():
            self._feeds[farm] = _Feed(self._database, farm)
        feed, watch, is_first = self._feeds[farm], _Watch(), True
        feed.join(watch)
        try:
            while await watch.woken.wait():
                if feed.task.done():
                    feed.task.result()  # Raises what ended it.
                names, watch.unsent = set(feed.pens) if is_first else watch.unsent, set()
                watch.woken.clear()
                yield pb.WatchInventoryResponse(
                    pens=[pen for name, pen in feed.pens.items() if name in names],
                    removed_pens=sorted(names - feed.pens.keys()),
                )
                is_first = False
        finally:
            feed.watches.discard(watch)
            feed.joining.discard(watch)
            if not (feed.watches or feed.joining):
                feed.task.cancel()
                if self._feeds.get(farm) is feed:
                    del self._feeds[farm]

    def _wake(self, pen_ids: set[int]) -> None:
        for feed in self._feeds.values():
            feed.hear(pen_ids)


def _ageless(inventory: pb.PenInventory | None) -> pb.PenInventory:
    copy = pb.PenInventory()
    if inventory:
        copy.CopyFrom(inventory)
        copy.ClearField("age")
    return copy
