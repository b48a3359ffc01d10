"""`Client.recounts`: counting stored frames again."""

import uuid
from collections.abc import Iterator, Sequence
from datetime import datetime

from barncount.client.connection import Connection, stamp
from barncount.client.streams import follow
from barncount.client.unknowns import with_unknowns
from barncount.v1 import recounts_pb2 as pb
from barncount.v1.common_pb2 import CountOptions
from barncount.v1.recounts_pb2_grpc import RecountServiceStub


class Recounts:
    def __init__(self, connection: Connection) -> None:
        self._connection, self._stub = connection, RecountServiceStub(connection.channel)
        self._call = connection.call

    def start(
        self,
        scope: str,
        start: datetime | None = None,
        end: datetime | None = None,
        *,
        model: str = "",
        ensemble: Sequence[str] = (),
        tta: bool = False,
        min_score: float | None = None,
        current_views: bool = False,
        request_id: str = "",
    ) -> pb.Recount:
        """`scope` is a farm, a pen or a camera."""
        spec = pb.RecountSpec(
            scope=scope,
            start_time=stamp(start),
            end_time=stamp(end),
            options=CountOptions(model=model, ensemble=ensemble, tta=tta, min_score=min_score),
            current_views=current_views,
        )
        request = pb.StartRecountRequest(spec=spec, request_id=request_id or uuid.uuid4().hex)
        return self._call(self._stub.StartRecount, request).recount

    def get(self, name: str) -> pb.Recount:
        return self._call(self._stub.GetRecount, pb.GetRecountRequest(name=name)).recount

    def of(self, farm: str) -> Iterator[pb.Recount]:
        for page in self._connection.pages(
            self._stub.ListRecounts, pb.ListRecountsRequest(farm=farm)
        ):
            yield from page.recounts

    def watch(self, name: str, *, patience: float = 600) -> Iterator[pb.Recount]:
        """Its states, the last of which is its end."""
        updates = follow(
            self._connection, self._stub.WatchRecount, pb.WatchRecountRequest(name=name), patience
        )
        return (update.recount for update in updates)

    def cancel(self, name: str) -> pb.Recount:
        return self._call(self._stub.CancelRecount, pb.CancelRecountRequest(name=name)).recount

    def resume(self, name: str) -> pb.Recount:
        return self._call(self._stub.ResumeRecount, pb.ResumeRecountRequest(name=name)).recount

    def switch(self, name: str, active: bool) -> pb.Recount:
        return self._call(
            self._stub.SwitchRecount, pb.SwitchRecountRequest(name=name, active=active)
        ).recount

    def compare(self, name: str) -> Iterator[pb.DayComparison]:
        request = pb.CompareRecountRequest(name=name, page_size=20)
        for page in self._connection.pages(self._stub.CompareRecount, request):
            yield from map(with_unknowns, page.days)
