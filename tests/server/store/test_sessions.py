"""Sessions, links and the limit on guessing, as time passes, on both databases."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from barncount.common.errors import ServiceError
from barncount.domain.access import Grant
from barncount.domain.times import DAY, HOUR, MINUTE, now
from barncount.server.services.admin.audit import AuditService
from barncount.server.services.admin.people import PeopleService
from barncount.server.services.admin.sessions import SessionService
from barncount.server.store import keys, people, sessions, throttle
from barncount.server.store.database import Database
from barncount.v1 import audit_pb2, people_pb2
from barncount.v1 import sessions_pb2 as pb
from tests.installations import refused

ADDRESS, PASSWORD = "vet@example.com", "four plain words here"


class Replica:
    def __init__(self, database):
        self.database = database
        self.sessions = SessionService(database, sessions.Lifetime(2 * HOUR, DAY), None)
        with database.write() as connection:
            self.admin = keys.create_key(connection, "admin", Grant("manage", None))[0].grant

    def invite(self):
        request = people_pb2.InvitePersonRequest(address=ADDRESS, roles={"all_farms": "ROLE_READ"})
        return PeopleService(self.database, None).invite_person(request, self.admin).token

    def accept(self, token):
        request = pb.AcceptInvitationRequest(token=token, password=PASSWORD)
        return self.sessions.accept_invitation(request).session.token

    def sign_in(self, password=PASSWORD, address=ADDRESS):
        request = pb.SignInRequest(address=address, password=password)
        return self.sessions.sign_in(request).session.token

    def knows(self, token):
        return sessions.authenticate(self.database, token) is not None


@pytest.fixture
def replicas(database, database_url):
    with closing(Database(database_url)) as second:
        yield Replica(database), Replica(second)


@pytest.fixture
def wait(monkeypatch):
    def skip(span):
        moment = sessions.now() + span
        for module in (sessions, people, throttle):
            monkeypatch.setattr(module, "now", lambda: moment)

    return skip


def outcomes_at_once(calls):
    def outcome(call):
        try:
            return call() and "OK"
        except ServiceError as error:
            return error.code

    with ThreadPoolExecutor(6) as pool:
        return sorted(pool.map(outcome, calls))


def test_a_session_ends_when_idle_and_at_last_however_much_it_is_used(replicas, wait):
    one, other = replicas
    idle, busy = one.accept(one.invite()), one.sign_in()
    for hour in range(1, 24):
        wait(HOUR)
        assert other.knows(busy)
        if hour == 2:
            assert not one.knows(idle)
    wait(HOUR)
    assert not one.knows(busy)


@pytest.mark.parametrize("address", [ADDRESS, "no-one@example.com"])
def test_replicas_share_ten_tries_whether_or_not_the_address_is_known(replicas, wait, address):
    replicas[0].accept(replicas[0].invite())
    guesses = [lambda each=each: each.sign_in("a guess", address) for each in replicas * 7]
    assert outcomes_at_once(guesses) == ["RESOURCE_EXHAUSTED"] * 4 + ["UNAUTHENTICATED"] * 10
    with refused("RESOURCE_EXHAUSTED", "wait 15 min"):
        replicas[0].sign_in(PASSWORD, address.upper())
    wait(15 * MINUTE)
    with refused("UNAUTHENTICATED"):
        replicas[1].sign_in("a guess", address)
    assert replicas[1].sign_in()


def test_a_link_works_once_and_for_a_week(replicas, wait):
    one, started = replicas[0], now()
    token = one.invite()
    first, *others = reversed(outcomes_at_once([lambda r=r: r.accept(token) for r in replicas * 2]))
    assert (first, others) == ("OK", ["NOT_FOUND"] * 3)

    log = AuditService(one.database).list_audit_events(
        audit_pb2.ListAuditEventsRequest(), one.admin
    )
    assert [(event.who, event.text) for event in log.events] == [
        (ADDRESS, "Chose a password through a link"),
        (ADDRESS, "Joined all farms, with the role read"),
        ("admin (key 1)", f"Invited {ADDRESS} to all farms, with the role read"),
    ]
    assert all(started <= event.time.ToMicroseconds() <= now() for event in log.events)

    token = one.invite()
    wait(7 * DAY)
    with refused("NOT_FOUND"):
        one.accept(token)
