"""RecountService."""

from collections.abc import AsyncIterator, Callable

from google.protobuf.json_format import MessageToDict, ParseDict
from redis import Redis

from barncount.client.wire import task_state, timestamp
from barncount.common.errors import ServiceError
from barncount.domain.access import Grant
from barncount.domain.times import FOREVER
from barncount.server.queue import notifications
from barncount.server.registry.registry import ModelRegistry
from barncount.server.rpc.paging import Number, Page
from barncount.server.rpc.routes import needs
from barncount.server.rpc.streaming import until_over
from barncount.server.services.recounts.comparing import compare_days
from barncount.server.services.recounts.planning import Plan
from barncount.server.store.audit import note
from barncount.server.store.chunks import let_go
from barncount.server.store.database import Database
from barncount.server.store.lookup import find_farm
from barncount.server.store.recounts import RECOUNTS, switch
from barncount.server.store.schema.tasks import chunks
from barncount.server.store.tasks import Task
from barncount.v1 import recounts_pb2 as pb


class RecountService:
    descriptor = pb.DESCRIPTOR.services_by_name["RecountService"]

    def __init__(
        self,
        database: Database,
        redis: Redis,
        registry: ModelRegistry,
        on_start: Callable[[], None],
    ) -> None:
        self._database, self._redis, self._registry, self._on_start = (
            database,
            redis,
            registry,
            on_start,
        )

    @needs("manage")
    def start_recount(
        self, request: pb.StartRecountRequest, grant: Grant
    ) -> pb.StartRecountResponse:
        name, *child = grant.scope(request.spec.scope, "pen", "camera")
        with self._database.read() as connection:  # Counting its frames must not hold up others.
            farm = find_farm(connection, name)
            plan = Plan(connection, self._registry, request.spec, farm, *child)
        asked = farm, request.request_id, MessageToDict(request.spec)
        with self._database.write() as connection:
            if not (recount := RECOUNTS.repeated(connection, *asked)):
                recount = RECOUNTS.create(connection, *asked, **plan.columns())
                plan.save(connection, recount.id)
                note(connection, grant, farm.id, f"Started recount {recount.id}")
        self._on_start()
        return pb.StartRecountResponse(recount=_message(recount))

    @needs("read")
    def get_recount(self, request: pb.GetRecountRequest, grant: Grant) -> pb.GetRecountResponse:
        return pb.GetRecountResponse(recount=self._read(request.name, grant))

    @needs("read")
    def list_recounts(
        self, request: pb.ListRecountsRequest, grant: Grant
    ) -> pb.ListRecountsResponse:
        name, page = grant.farm(request.farm), Page(request, Number, FOREVER)
        with self._database.read() as connection:
            found = RECOUNTS.before(connection, find_farm(connection, name), page.after, page.limit)
        recounts, token = page.cut(found, lambda recount: recount.id)
        return pb.ListRecountsResponse(recounts=map(_message, recounts), next_page_token=token)

    @needs("read")
    async def watch_recount(
        self, request: pb.WatchRecountRequest, grant: Grant
    ) -> AsyncIterator[pb.WatchRecountResponse]:
        async for recount in until_over(lambda: self._read(request.name, grant)):
            yield pb.WatchRecountResponse(recount=recount)

    @needs("manage")
    def cancel_recount(
        self, request: pb.CancelRecountRequest, grant: Grant
    ) -> pb.CancelRecountResponse:
        with self._database.write() as connection:
            recount = RECOUNTS.find(connection, *grant.numbered(request.name, "recount"), True)
            if RECOUNTS.may_cancel(recount):
                let_go(connection, chunks.c.recount_id == recount.id)
                recount = RECOUNTS.change(connection, recount, state="cancelled", message="")
        return pb.CancelRecountResponse(recount=_message(recount))

    @needs("manage")
    def resume_recount(
        self, request: pb.ResumeRecountRequest, grant: Grant
    ) -> pb.ResumeRecountResponse:
        with self._database.write() as connection:
            recount = RECOUNTS.find(connection, *grant.numbered(request.name, "recount"), True)
            if RECOUNTS.may_resume(connection, recount):
                let_go(connection, chunks.c.recount_id == recount.id, attempts=0)
                recount = RECOUNTS.change(connection, recount, state="queued", message="")
        self._on_start()
        return pb.ResumeRecountResponse(recount=_message(recount))

    @needs("manage")
    def switch_recount(
        self, request: pb.SwitchRecountRequest, grant: Grant
    ) -> pb.SwitchRecountResponse:
        with self._database.write() as connection:
            recount = RECOUNTS.find(connection, *grant.numbered(request.name, "recount"), True)
            if recount.state != "succeeded":
                raise ServiceError("FAILED_PRECONDITION", f"{request.name} has not succeeded")
            pens = switch(connection, recount, request.active)
            text = f"Switched recount {recount.id} {'on' if request.active else 'off'}"
            note(connection, grant, recount.farm_id, text)
        notifications.announce(self._redis, notifications.PENS_CHANGED, pens)
        return pb.SwitchRecountResponse(recount=self._read(request.name, grant))

    @needs("read")
    def compare_recount(
        self, request: pb.CompareRecountRequest, grant: Grant
    ) -> pb.CompareRecountResponse:
        page = Page(request, tuple[Number, Number], (0, 0))
        with self._database.read() as connection:
            recount = RECOUNTS.find(connection, *grant.numbered(request.name, "recount"))
            found = list(compare_days(connection, recount, page.after, page.limit))
        days, token = page.cut(found, lambda day: day[0])
        return pb.CompareRecountResponse(days=[day for _, day in days], next_page_token=token)

    def _read(self, name: str, grant: Grant) -> pb.Recount:
        with self._database.read() as connection:
            return _message(RECOUNTS.find(connection, *grant.numbered(name, "recount")))


def _message(recount: Task) -> pb.Recount:
    return pb.Recount(
        name=RECOUNTS.name(recount),
        spec=ParseDict(recount.spec, pb.RecountSpec()),
        state=task_state(recount.state),
        message=recount.message,
        active=recount.active,
        frames=max(recount.frames, recount.frames_done),
        frames_done=recount.frames_done,
        frames_without_picture=recount.frames_without_picture,
        create_time=timestamp(recount.created_at),
    )
