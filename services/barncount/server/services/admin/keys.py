"""KeyService. A key can make, list and revoke only keys whose farms are all its own."""

import re
from itertools import islice

from sqlalchemy import Connection

from barncount.client.people import role_number
from barncount.client.wire import timestamp
from barncount.common.errors import ServiceError
from barncount.domain.access import Grant, Role
from barncount.domain.names import farm_name
from barncount.server.rpc.paging import Number, Page
from barncount.server.rpc.routes import needs
from barncount.server.store import keys
from barncount.server.store.audit import note_by_name
from barncount.server.store.database import Database
from barncount.server.store.lookup import not_found
from barncount.v1 import keys_pb2 as pb

_ROLES: dict[int, Role] = {
    pb.ROLE_INGEST: "ingest",
    pb.ROLE_READ: "read",
    pb.ROLE_KEEP: "keep",
    pb.ROLE_MANAGE: "manage",
}
_MAX_LABEL, _MAX_FARMS = 200, 1000


class KeyService:
    descriptor = pb.DESCRIPTOR.services_by_name["KeyService"]

    def __init__(self, database: Database) -> None:
        self._database = database

    @needs("read")
    def get_own_key(self, request: pb.GetOwnKeyRequest, grant: Grant) -> pb.GetOwnKeyResponse:
        return pb.GetOwnKeyResponse(key=_reach(grant))

    @needs("manage")
    def create_key(self, request: pb.CreateKeyRequest, grant: Grant) -> pb.CreateKeyResponse:
        wanted = request.key
        if wanted.role not in _ROLES:
            raise ServiceError("INVALID_ARGUMENT", "a key needs a role")
        if wanted.all_farms == bool(wanted.farms) or len(wanted.farms) > _MAX_FARMS:
            raise ServiceError(
                "INVALID_ARGUMENT", f"a key is for all farms, or else for 1 to {_MAX_FARMS} of them"
            )
        if len(wanted.label) > _MAX_LABEL or not wanted.label.isprintable():
            raise ServiceError(
                "INVALID_ARGUMENT", f"a label is up to {_MAX_LABEL} printable characters"
            )
        farms = None if wanted.all_farms else frozenset(map(grant.farm, wanted.farms))
        if not grant.reaches(farms):
            raise ServiceError("PERMISSION_DENIED", "only a key for all farms can make another")
        if grant.session and wanted.role != pb.ROLE_INGEST:  # The key would outlive the session.
            raise ServiceError(
                "PERMISSION_DENIED", "a session can make only ingest keys; use an API key"
            )
        with self._database.write() as connection:
            key, secret = keys.create_key(
                connection, wanted.label, Grant(_ROLES[wanted.role], farms)
            )
            _note(connection, grant, "Made", key)
        return pb.CreateKeyResponse(key=_message(key), secret=secret)

    @needs("manage")
    def list_keys(self, request: pb.ListKeysRequest, grant: Grant) -> pb.ListKeysResponse:
        page = Page(request, Number, 0)
        with self._database.read() as connection:
            everyone = keys.keys_after(connection, page.after)
        own = islice((key for key in everyone if grant.reaches(key.grant.farms)), page.limit)
        found, token = page.cut(list(own), lambda key: key.id)
        return pb.ListKeysResponse(keys=map(_message, found), next_page_token=token)

    @needs("manage")
    def revoke_key(self, request: pb.RevokeKeyRequest, grant: Grant) -> pb.RevokeKeyResponse:
        if not (named := re.fullmatch("keys/([0-9]{1,9})", request.name)):
            raise ServiceError("INVALID_ARGUMENT", "a key's name is of the form keys/12")
        with self._database.write() as connection:
            key = keys.find_key(connection, int(named[1]))
            if not grant.reaches(key.grant.farms if key else None):
                raise ServiceError(
                    "PERMISSION_DENIED", f"{request.name} has farms that yours lacks"
                )
            if key is None:
                raise not_found(request.name)
            if key.revoked_at is None:
                keys.revoke_key(connection, key.id)
                _note(connection, grant, "Revoked", key)
        return pb.RevokeKeyResponse()


def _note(connection: Connection, grant: Grant, verb: str, key: keys.Key) -> None:
    for farm, role in key.grant.roles.items():
        note_by_name(connection, grant, farm, f"{verb} {key.grant.who}, with the role {role}")


def _message(key: keys.Key) -> pb.Key:
    message = pb.Key(
        name=f"keys/{key.id}",
        label=key.label,
        create_time=timestamp(key.created_at),
        revoke_time=timestamp(key.revoked_at),
    )
    message.MergeFrom(_reach(key.grant))
    return message


def _reach(grant: Grant) -> pb.Key:
    return pb.Key(
        role=role_number(grant.role),
        farms=map(farm_name, sorted(grant.farms or ())),
        all_farms=grant.farms is None,
    )
