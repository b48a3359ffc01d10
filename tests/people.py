"""People for tests."""

import itertools

from barncount.client.people import roles_by_farm

PASSWORD = "four plain words here"
_numbers = itertools.count()


def new_address():
    return f"person-{next(_numbers)}@example.com"


def join(client, roles):
    """A new person with a role for each of these farms: their address and a session's token."""
    address = new_address()
    for farm, role in roles.items():
        link = client.people.invite(address, role, [farm])
    return address, client.sessions.accept_invitation(link.token, PASSWORD).token


def roles_of(up, token):
    with up.client(token) as person:
        return roles_by_farm(person.sessions.caller().roles)
