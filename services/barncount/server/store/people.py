"""People and their invitations. Whoever changes them takes `lock_people` first."""

from dataclasses import asdict

from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from barncount.domain.access import Grant, Roles
from barncount.domain.people import INVITATION_LIFE, Invitation, Person
from barncount.domain.times import Micros, now
from barncount.server.store.database import lock, upsert
from barncount.server.store.keys import grant_of_key
from barncount.server.store.schema.access import invitations, people, sessions
from barncount.server.store.tokens import digest_of, new_token


def lock_people(connection: Connection) -> None:
    lock(connection, "people")


def find_person(connection: Connection, **by: str) -> Person | None:
    """By `address` or `subject`."""
    row = connection.execute(select(people).filter_by(**by)).first()
    return Person(*row) if row else None


def everyone(connection: Connection) -> list[Person]:
    return [Person(*row) for row in connection.execute(select(people))]


def save_person(connection: Connection, person: Person) -> None:
    """One who has no role left is deleted, with their sessions and links."""
    if person.roles:
        row = asdict(person)
        statement = upsert(connection, people).values(row)
        connection.execute(statement.on_conflict_do_update(index_elements=["address"], set_=row))
    else:
        connection.execute(delete(people).filter_by(address=person.address))
        connection.execute(delete(sessions).filter_by(address=person.address))
        end_links_of(connection, person.address)


def end_links_of(connection: Connection, address: str) -> None:
    """Those that they made, which would gain their later roles, and those that only reset them."""
    connection.execute(delete(invitations).filter_by(maker_address=address))
    for link in connection.execute(select(invitations).filter_by(address=address)).all():
        if not link.roles:
            connection.execute(delete(invitations).filter_by(digest=link.digest))


def grant_of(connection: Connection, address: str | None, key_id: int | None) -> Grant | None:
    """What a person, or else a key, may do now."""
    if address is None:
        return grant_of_key(connection, key_id)
    person = find_person(connection, address=address)
    return person.grant if person else None


def create_invitation(
    connection: Connection, maker: Grant, address: str, roles: Roles
) -> tuple[str, Micros]:
    """Its token, and when it expires."""
    token, expires_at = new_token("bci_"), now() + INVITATION_LIFE
    connection.execute(delete(invitations).where(invitations.c.expires_at <= now()))
    connection.execute(
        insert(invitations).values(
            digest=digest_of(token),
            address=address,
            roles=roles,
            expires_at=expires_at,
            maker_address=maker.address,
            maker_key_id=maker.key_id,
        )
    )
    return token, expires_at


def find_invitation(connection: Connection, token: str) -> Invitation | None:
    return next(iter(_open(connection, invitations.c.digest == digest_of(token))), None)


def invitations_of(connection: Connection, address: str) -> list[Invitation]:
    return _open(connection, invitations.c.address == address)


def all_invitations(connection: Connection) -> list[Invitation]:
    return _open(connection)


def narrow_invitation(connection: Connection, invitation: Invitation, roles: Roles) -> None:
    """Leave it only these roles. With none, its link ends."""
    own = invitations.c.digest == invitation.digest
    change = update(invitations).values(roles=roles) if roles else delete(invitations)
    connection.execute(change.where(own))


def _open(connection: Connection, *conditions: ColumnElement[bool]) -> list[Invitation]:
    """A link works only while its maker manages its farms. The oldest comes first."""
    query = select(invitations).where(invitations.c.expires_at > now(), *conditions)
    return [
        Invitation(row.digest, row.address, row.roles, row.expires_at, maker)
        for row in connection.execute(query.order_by(invitations.c.expires_at)).all()
        if (maker := grant_of(connection, row.maker_address, row.maker_key_id))
        and maker.manages(*row.roles)
    ]
