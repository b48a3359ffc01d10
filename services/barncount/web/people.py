"""Inviting people, and changing their roles."""

from starlette.responses import Response

from barncount.client.people import roles_by_farm
from barncount.client.wire import is_loopback
from barncount.common.errors import ServiceError
from barncount.domain.access import ALL_FARMS, PERSONAL_ROLES, Role
from barncount.web.visit import Visit


def everyone(visit: Visit) -> Response:
    people = [
        (person, roles_by_farm(person.roles), roles_by_farm(person.invited_roles))
        for person in visit.client.people.all()
    ]
    return visit.page("people", people=people, farms=_managed(visit))


def person(visit: Visit) -> Response:
    address = visit.query.get("address", "")
    if not (found := next((p for p in visit.client.people.all() if p.address == address), None)):
        raise ServiceError("NOT_FOUND", "no one on your farms has that address")
    return visit.page(
        "person",
        person=found,
        roles=roles_by_farm(found.roles),
        invited=roles_by_farm(found.invited_roles),
        farms=_managed(visit),
    )


def invite(visit: Visit) -> Response:
    farms = _by_farm(visit, "farm").keys()
    made = visit.client.people.invite(
        visit.form.get("address", ""),
        _role(visit.form.get("role", "")),
        farms - {ALL_FARMS},
        all_farms=ALL_FARMS in farms,
    )
    return visit.go_to("/people/link", token=made.token)


def new_link(visit: Visit) -> Response:
    made = visit.client.people.new_link(visit.query.get("address", ""))
    return visit.go_to("/people/link", token=made.token)


def link(visit: Visit) -> Response:
    token = visit.query.get("token", "")
    found = visit.client.sessions.invitation(token)
    is_local = is_loopback(visit.request.url.hostname or "")
    roles = roles_by_farm(found.roles)
    return visit.page("link", invitation=found, roles=roles, token=token, is_local=is_local)


def save_roles(visit: Visit) -> Response:
    """Only what was changed on the page, so that an older page undoes no one's work."""
    address, people = visit.query.get("address", ""), visit.client.people
    before, after = _by_farm(visit, "was"), _by_farm(visit, "role")
    for farm, role in after.items() - before.items():
        farms = [farm] if farm else []
        people.set_role(address, _role(role), farms, all_farms=not farms)
    # These come last, as the account ends with its last role.
    if gone := before.keys() - after.keys():
        people.remove(address, gone - {ALL_FARMS}, all_farms_role=ALL_FARMS in gone)
    return visit.go_to("/people")


def remove(visit: Visit) -> Response:
    visit.client.people.remove(visit.query.get("address", ""))
    return visit.go_to("/people")


def _managed(visit: Visit) -> list[str]:
    farms = [ALL_FARMS, *(farm.name for farm in visit.client.list_farms())]
    return [farm for farm in farms if visit.may("manage", farm)]


def _by_farm(visit: Visit, field: str) -> dict[str, str]:
    """The fields that are named such as `role:farms/north`, and are not blank."""
    prefix, fields = f"{field}:", visit.form.items()
    return {name.removeprefix(prefix): value for name, value in fields if name.startswith(prefix)}


def _role(word: str) -> Role:
    for role in PERSONAL_ROLES:
        if role == word:
            return role
    raise ServiceError("INVALID_ARGUMENT", "choose a role")
