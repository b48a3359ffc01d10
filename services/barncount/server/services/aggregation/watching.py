"""Follow a farm's inventory: woken when a pen is counted, and polling for staleness and edits."""

import asyncio
import time
from collections.abc import AsyncGenerator, Collection
from contextlib import suppress

from barncount.domain.names import pen_name
from barncount.server.services.aggregation.inventories import pen_inventories
from barncount.server.store.database import Database
from barncount.server.store.lookup import find_farm, pens_of_farm
from barncount.v1 import aggregation_pb2 as pb

_POLL_SECONDS, _PAUSE_SECONDS = 5, 0.2


class _Watch:
    def __init__(self) -> None:
        self.pens: Collection[int] = ()
        self.changed: set[int] = set()
        self.woken = asyncio.Event()


class Watchers:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._event_loop = asyncio.get_running_loop()
        self._watches: set[_Watch] = set()

    def hear(self, pen_ids: set[int]) -> None:
        """Called from the listener's thread."""
        if self._watches:
            self._event_loop.call_soon_threadsafe(self._wake, pen_ids)

    async def follow(self, farm: str) -> AsyncGenerator[pb.WatchInventoryResponse, None]:
        watch = _Watch()
        self._watches.add(watch)
        sent: dict[str, bytes] = {}
        first, next_poll = True, 0.0
        try:
            while True:
                only: set[int] | None = watch.changed
                if time.monotonic() >= next_poll:
                    only, next_poll = None, time.monotonic() + _POLL_SECONDS
                watch.changed = set()
                watch.woken.clear()
                pens, inventories = await asyncio.to_thread(self._read, farm, only)
                watch.pens = pens
                changed = [each for each in inventories if sent.get(each.pen) != _ageless(each)]
                removed = sorted(sent.keys() - pens.values())
                if first or changed or removed:
                    yield pb.WatchInventoryResponse(pens=changed, removed_pens=removed)
                sent = {name: sent[name] for name in pens.values() if name in sent}
                sent |= {each.pen: _ageless(each) for each in changed}
                first = False
                await asyncio.sleep(_PAUSE_SECONDS)
                with suppress(TimeoutError):
                    await asyncio.wait_for(watch.woken.wait(), next_poll - time.monotonic())
        finally:
            self._watches.remove(watch)

    def _wake(self, pen_ids: set[int]) -> None:
        for watch in self._watches:
            if own := pen_ids.intersection(watch.pens):
                watch.changed |= own
                watch.woken.set()

    def _read(
        self, farm: str, only: set[int] | None
    ) -> tuple[dict[int, str], list[pb.PenInventory]]:
        with self._database.read() as connection:
            pens = pens_of_farm(connection, find_farm(connection, farm))
            wanted = [pen for pen in pens if only is None or pen.id in only]
            return {p.id: pen_name(farm, p.name) for p in pens}, pen_inventories(connection, wanted)


def _ageless(inventory: pb.PenInventory) -> bytes:
    copy = pb.PenInventory()
    copy.CopyFrom(inventory)
    copy.ClearField("age")
    return copy.SerializeToString(deterministic=True)
