"""DestinationService."""

import re
import threading
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, func, insert, select, true, update

from barncount.common.errors import CameraError, ServiceError
from barncount.domain.access import Grant
from barncount.domain.names import farm_name
from barncount.domain.times import HOUR, now
from barncount.server.rpc.paging import Number, Page
from barncount.server.rpc.routes import needs
from barncount.server.services.alerts.sending.channels import MAIL, full_url, open_channel
from barncount.server.services.alerts.sending.notices import NoticeOutbox
from barncount.server.services.alerts.sending.summaries import summary
from barncount.server.store.database import Database
from barncount.server.store.destinations import (
    DestinationRow,
    covers,
    farms_of,
    names_a_farm,
    note_change,
    remove_from,
    usual_zone,
)
from barncount.server.store.lookup import FarmRow, find_farm, not_found
from barncount.server.store.schema.alerts import destination_farms, destinations
from barncount.server.store.schema.columns import EVERY
from barncount.server.store.schema.farms import farms
from barncount.server.store.throttle import Throttle
from barncount.v1 import destinations_pb2 as pb

_MAX_PER_FARM, _MAX_LABEL, _TESTS_AT_ONCE = 20, 100, 2
_MAILS = Throttle(
    _MAX_PER_FARM,
    HOUR,
    f"in an hour, a farm may add {_MAX_PER_FARM} e-mail addresses and send as many tests; "
    "wait {minutes} min",
)


class DestinationService:
    descriptor = pb.DESCRIPTOR.services_by_name["DestinationService"]

    def __init__(self, database: Database, outbox: NoticeOutbox) -> None:
        self._database, self._outbox = database, outbox
        self._tests = threading.Semaphore(_TESTS_AT_ONCE)

    @needs("manage")
    def create_destination(
        self, request: pb.CreateDestinationRequest, grant: Grant
    ) -> pb.CreateDestinationResponse:
        named = {*map(grant.farm, request.destination.farms)} or grant.farms
        choices, url = _choices(request.destination), request.url.strip()
        try:
            channel = open_channel(full_url(url, self._outbox.mail_url))
            self._outbox.courier.rule.check_unresolved(channel.server)
        except CameraError as error:
            raise ServiceError("INVALID_ARGUMENT", f"the destination: {error}") from None
        new = insert(destinations).values(
            service=channel.service,
            origin=channel.origin,
            sealed_url=self._outbox.vault.seal(url),
            all_farms=named is None,
            **{"pause": 0, "paused_until": 0, "fault": "", "summarised_at": now(), **choices},
        )
        with self._database.write() as connection:
            own = [find_farm(connection, farm) for farm in sorted(named or ())]
            row = connection.execute(new.returning(destinations)).one()
            if own:
                listed = insert(destination_farms).values(destination_id=row.id)
                connection.execute(listed, [{"farm_id": farm.id} for farm in own])
            _refuse_too_many(connection, own)
            _count_mail(connection, "additions", row, own)
            note_change(connection, grant, row, own, "Added")
            return pb.CreateDestinationResponse(destination=_messages(connection, [row], grant)[0])

    @needs("manage")
    def list_destinations(
        self, request: pb.ListDestinationsRequest, grant: Grant
    ) -> pb.ListDestinationsResponse:
        page = Page(request, Number, 0)
        query = select(destinations).where(_is_for(grant), destinations.c.id > page.after)
        with self._database.read() as connection:
            if request.farm:
                query = query.where(covers(find_farm(connection, grant.farm(request.farm)).id))
            rows = connection.execute(query.order_by("id").limit(page.limit)).all()
            shown, token = page.cut(rows, lambda row: row.id)
            found = _messages(connection, shown, grant)
        return pb.ListDestinationsResponse(destinations=found, next_page_token=token)

    @needs("manage")
    def update_destination(
        self, request: pb.UpdateDestinationRequest, grant: Grant
    ) -> pb.UpdateDestinationResponse:
        choices = _choices(request.destination)
        with self._database.write() as connection:
            row, own, is_whole = _find(connection, request.destination.name, grant)
            if not is_whole:
                raise ServiceError("PERMISSION_DENIED", "it is also for farms that are not yours")
            if choices["summary_hour"] != row.summary_hour:
                choices["summarised_at"] = now()
            change = update(destinations).filter_by(id=row.id).values(choices)
            row = connection.execute(change.returning(destinations)).one()
            note_change(connection, grant, row, own, "Changed")
            return pb.UpdateDestinationResponse(destination=_messages(connection, [row], grant)[0])

    @needs("manage")
    def test_destination(
        self, request: pb.TestDestinationRequest, grant: Grant
    ) -> pb.TestDestinationResponse:
        with self._database.read() as connection:
            row, own, _ = _find(connection, request.name, grant)
            event = summary(connection, own, now()) if request.summary else {"type": "test"}
        with self._database.write() as connection:
            _count_mail(connection, "tests", row, own)
        if not self._tests.acquire(blocking=False):
            raise ServiceError("RESOURCE_EXHAUSTED", "other tests are being sent; try again soon")
        try:
            fault = self._outbox.deliver(row, [event])
        finally:
            self._tests.release()
        with self._database.write() as connection:
            connection.execute(update(destinations).filter_by(id=row.id).values(fault=fault))
        if fault:
            raise ServiceError("FAILED_PRECONDITION", f"the test didn't arrive: {fault}")
        return pb.TestDestinationResponse()

    @needs("manage")
    def delete_destination(
        self, request: pb.DeleteDestinationRequest, grant: Grant
    ) -> pb.DeleteDestinationResponse:
        with self._database.write() as connection:
            row, own, _ = _find(connection, request.name, grant)
            remove_from(connection, grant, row, own)
        return pb.DeleteDestinationResponse()


def _choices(wanted: pb.Destination) -> dict[str, Any]:
    hour = wanted.summary_hour if wanted.HasField("summary_hour") else None
    label, fault = " ".join(wanted.label.split()), ""
    if len(label) > _MAX_LABEL or not label.isprintable():
        fault = f"a destination's label is up to {_MAX_LABEL} printable characters"
    elif hour is not None and not 0 <= hour <= 23:
        fault = "the summary's hour is from 0 to 23"
    elif hour is None and not wanted.alerts:
        fault = "choose alerts, a daily summary, or both"
    if fault:
        raise ServiceError("INVALID_ARGUMENT", fault)
    return {"label": label, "alerts": wanted.alerts, "summary_hour": hour}


def _refuse_too_many(connection: Connection, own: Sequence[FarmRow]) -> None:
    """Those for all farms have a limit of their own."""
    farm_id = destination_farms.c.farm_id
    by_farm = select(func.count()).where(farm_id.in_(farm.id for farm in own)).group_by(farm_id)
    counted = by_farm if own else select(func.count()).where(destinations.c.all_farms)
    if max(connection.scalars(counted)) > _MAX_PER_FARM:
        raise ServiceError("RESOURCE_EXHAUSTED", f"a farm has up to {_MAX_PER_FARM} destinations")


def _count_mail(
    connection: Connection, what: str, row: DestinationRow, own: Sequence[FarmRow]
) -> None:
    """Or a manager could flood any mailbox from the operator's server. Removing resets nothing."""
    if row.service == MAIL:
        _MAILS.count(connection, f"{what} of farm {EVERY if row.all_farms else own[0].id}")


def _is_for(grant: Grant) -> ColumnElement[bool]:
    return true() if grant.farms is None else names_a_farm(farms.c.name.in_(grant.farms))


def _reached(among: Sequence[FarmRow], grant: Grant) -> list[FarmRow]:
    return [farm for farm in among if grant.reaches_farm(farm.name)]


def _find(
    connection: Connection, name: str, grant: Grant
) -> tuple[DestinationRow, list[FarmRow], bool]:
    """With those of its farms that are the caller's, and whether it has no others."""
    if not (number := re.fullmatch("destinations/([0-9]{1,9})", name)):
        raise ServiceError(
            "INVALID_ARGUMENT", f"{name[:80]!r} is not of the form destinations/NUMBER"
        )
    wanted = select(destinations).filter_by(id=int(number[1])).where(_is_for(grant))
    if not (row := connection.execute(wanted).first()):
        raise not_found(name)
    every = farms_of(connection, [row])[row.id]
    own = _reached(every, grant)
    return row, own, own == every


def _messages(
    connection: Connection, rows: Sequence[DestinationRow], grant: Grant
) -> list[pb.Destination]:
    theirs = farms_of(connection, rows)
    return [
        pb.Destination(
            name=f"destinations/{row.id}",
            label=row.label,
            farms=[farm_name(farm.name) for farm in _reached(theirs[row.id], grant)],
            all_farms=row.all_farms,
            alerts=row.alerts,
            summary_hour=row.summary_hour,
            time_zone=usual_zone(theirs[row.id]),
            service=row.service,
            origin=row.origin,
            fault=row.fault,
        )
        for row in rows
    ]
