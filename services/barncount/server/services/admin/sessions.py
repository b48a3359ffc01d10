"""SessionService: signing in and out, and joining by a link."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection

from barncount.client.wire import timestamp
from barncount.common.errors import ServiceError
from barncount.domain.access import Grant
from barncount.domain.people import Invitation, Person, clean_address, place_of
from barncount.server.rpc.routes import needs, open_to_all
from barncount.server.services.admin.passwords import hash_password, owner_of_password
from barncount.server.services.admin.people_messages import method_of, write_roles
from barncount.server.services.admin.provider import Identity, Provider
from barncount.server.store import people, sessions
from barncount.server.store.audit import note_by_name
from barncount.server.store.database import Database
from barncount.server.store.throttle import forget_tries
from barncount.v1 import sessions_pb2 as pb
from barncount.v1.people_pb2 import SIGN_IN_METHOD_KEY, SIGN_IN_METHOD_UNSPECIFIED


class SessionService:
    descriptor = pb.DESCRIPTOR.services_by_name["SessionService"]

    def __init__(
        self, database: Database, lifetime: sessions.Lifetime, provider: Provider | None
    ) -> None:
        self._database, self._lifetime, self._provider = database, lifetime, provider

    @open_to_all
    def get_sign_in_options(
        self, request: pb.GetSignInOptionsRequest
    ) -> pb.GetSignInOptionsResponse:
        return pb.GetSignInOptionsResponse(provider=self._provider.name if self._provider else "")

    @open_to_all
    def sign_in(self, request: pb.SignInRequest) -> pb.SignInResponse:
        address = clean_address(request.address)
        if not (checked := owner_of_password(self._database, address, request.password)):
            raise ServiceError("UNAUTHENTICATED", "the address or the password is wrong")
        with self._database.write() as connection:
            person = _unchanged(connection, checked)
            return pb.SignInResponse(session=self._start(connection, person.grant))

    @needs("read")
    def sign_in_with_key(
        self, request: pb.SignInWithKeyRequest, grant: Grant
    ) -> pb.SignInWithKeyResponse:
        if grant.session or grant.task:  # A session that could start another would never end.
            raise ServiceError("PERMISSION_DENIED", "this call needs an API key")
        with self._database.write() as connection:
            return pb.SignInWithKeyResponse(session=self._start(connection, grant))

    @open_to_all
    def start_provider_sign_in(
        self, request: pb.StartProviderSignInRequest
    ) -> pb.StartProviderSignInResponse:
        url, ticket = self._need_provider().start()
        return pb.StartProviderSignInResponse(url=url, ticket=ticket)

    @open_to_all
    def finish_provider_sign_in(
        self, request: pb.FinishProviderSignInRequest
    ) -> pb.FinishProviderSignInResponse:
        identity = self._need_provider().finish(request.ticket, request.code, request.state)
        with self._database.write() as connection:
            people.lock_people(connection)
            link = _invitation(connection, request.invitation)[0] if request.invitation else None
            person = _identified(connection, identity, link)
            links = [link] if link else []
            if identity.address == person.address:  # They have proved it, so they need no link.
                links = people.invitations_of(connection, person.address)
            if not (person := _joined(connection, person, links)).roles:
                raise ServiceError("PERMISSION_DENIED", f"no one has invited {person.address}")
            if person.subject != identity.subject:
                # Whoever chose the password may not be the address's owner.
                person = replace(person, subject=identity.subject, password_hash=None)
                _renew(connection, person, "Began to sign in through OpenID Connect")
            session = self._start(connection, person.grant)
        return pb.FinishProviderSignInResponse(session=session)

    @open_to_all
    def get_invitation(self, request: pb.GetInvitationRequest) -> pb.GetInvitationResponse:
        with self._database.read() as connection:
            link, person = _invitation(connection, request.token)
        return pb.GetInvitationResponse(
            address=link.address,
            roles=write_roles(link.roles),
            expire_time=timestamp(link.expires_at),
            required_method=SIGN_IN_METHOD_UNSPECIFIED
            if link.may_reset(person)
            else method_of(person),
        )

    @open_to_all
    def accept_invitation(self, request: pb.AcceptInvitationRequest) -> pb.AcceptInvitationResponse:
        with self._database.read() as connection:
            link, person = found = _invitation(connection, request.token)
        hashed = None
        if link.may_reset(person):
            hashed = hash_password(request.password, person.address)
        else:
            self._require_password(person.address, request.password)
        with self._database.write() as connection:  # Hashing is too slow to do under the lock.
            people.lock_people(connection)
            if _invitation(connection, request.token) != found:
                raise _raced()
            person = _joined(connection, person, [link])
            if hashed:
                person = replace(person, password_hash=hashed, subject=None)
                _renew(connection, person, "Chose a password through a link")
            return pb.AcceptInvitationResponse(session=self._start(connection, person.grant))

    @needs("read")
    def get_caller(self, request: pb.GetCallerRequest, grant: Grant) -> pb.GetCallerResponse:
        method = SIGN_IN_METHOD_KEY
        if grant.address:
            with self._database.read() as connection:
                person = people.find_person(connection, address=grant.address)
            method = method_of(person or Person(grant.address))
        return pb.GetCallerResponse(who=grant.who, roles=write_roles(grant.roles), method=method)

    @needs("read")
    def change_password(
        self, request: pb.ChangePasswordRequest, grant: Grant
    ) -> pb.ChangePasswordResponse:
        if not grant.address:
            raise ServiceError("FAILED_PRECONDITION", "a key has no password")
        hashed = hash_password(request.new_password, grant.address)
        checked = self._require_password(grant.address, request.old_password)
        with self._database.write() as connection:
            person = replace(_unchanged(connection, checked), password_hash=hashed)
            _renew(connection, person, "Changed their password", grant.session)
            forget_tries(connection, person.address)
        return pb.ChangePasswordResponse()

    @needs("read")
    def sign_out(self, request: pb.SignOutRequest, grant: Grant) -> pb.SignOutResponse:
        if not grant.session:
            raise ServiceError("FAILED_PRECONDITION", "a key has no session to end; revoke it")
        with self._database.write() as connection:
            sessions.end_session(connection, grant.session)
        return pb.SignOutResponse()

    def _start(self, connection: Connection, grant: Grant) -> pb.Session:
        if grant.address:
            forget_tries(connection, grant.address)
        token, until = sessions.start_session(connection, grant, self._lifetime)
        return pb.Session(token=token, expire_time=timestamp(until))

    def _require_password(self, address: str, password: str) -> Person:
        if not (person := owner_of_password(self._database, address, password)):
            raise ServiceError("PERMISSION_DENIED", "that is not your current password")
        return person

    def _need_provider(self) -> Provider:
        if not self._provider:
            raise ServiceError("FAILED_PRECONDITION", "OpenID Connect is not set up here")
        return self._provider


def _invitation(connection: Connection, token: str) -> tuple[Invitation, Person]:
    if not (link := people.find_invitation(connection, token)):
        raise ServiceError(
            "NOT_FOUND", "this link is used, expired or withdrawn; ask a manager for a new one"
        )
    return link, people.find_person(connection, address=link.address) or Person(link.address)


def _identified(connection: Connection, identity: Identity, link: Invitation | None) -> Person:
    """The person whom the provider's user is, or may become."""
    if bound := people.find_person(connection, subject=identity.subject):
        if link and link.address != bound.address:
            raise ServiceError(
                "PERMISSION_DENIED", f"this link is for {link.address}, and you are {bound.address}"
            )
        return bound
    if not (address := link.address if link else identity.address):
        raise ServiceError(
            "PERMISSION_DENIED",
            "that account has no verified e-mail address; sign in through your invitation's link",
        )
    person = people.find_person(connection, address=address) or Person(address)
    # A provider may give an old address to someone new, so it doesn't replace a bound subject.
    if (link and link.may_reset(person)) or (identity.address == address and not person.subject):
        return person
    raise ServiceError(
        "PERMISSION_DENIED",
        f"{address} signs in with another account; ask a manager of all its farms for a new link",
    )


def _joined(connection: Connection, person: Person, links: Sequence[Invitation]) -> Person:
    """Use up the links, and give their roles."""
    for link in links:
        people.narrow_invitation(connection, link, {})
        person = replace(person, roles={**person.roles, **link.roles})
        people.save_person(connection, person)
        for farm, role in link.roles.items():
            text = f"Joined {place_of(farm)}, with the role {role}"
            note_by_name(connection, person.grant, farm, text)
    return person


def _renew(connection: Connection, person: Person, text: str, keep: bytes | None = None) -> None:
    """Save a new way to sign in, and end the sessions and links of whoever had the old one."""
    people.save_person(connection, person)
    people.end_links_of(connection, person.address)
    sessions.end_sessions_of(connection, person.address, but=keep)
    for farm in person.roles:
        note_by_name(connection, person.grant, farm, text)


def _unchanged(connection: Connection, checked: Person) -> Person:
    """Take the lock, and make sure that the password which was checked still stands."""
    people.lock_people(connection)
    person = people.find_person(connection, address=checked.address)
    if not person or person.password_hash != checked.password_hash:
        raise _raced()
    return person


def _raced() -> ServiceError:
    return ServiceError("ABORTED", "the account has just changed; try again")
