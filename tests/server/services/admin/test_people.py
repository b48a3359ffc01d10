import subprocess

import pytest

from barncount.client.people import roles_by_farm
from barncount.client.sessions import NO_KEY
from tests.installations import ago, new_farm, picture, refused
from tests.people import PASSWORD, join, new_address, roles_of

NEW = "another four long words"


@pytest.fixture
def stranger(up):
    with up.client(NO_KEY) as opened:
        yield opened.sessions


@pytest.fixture
def farms(client):
    return new_farm(client), new_farm(client)


@pytest.fixture
def manager(up, client, farms):
    """Of the first farm alone."""
    with up.client(join(client, {farms[0]: "manage", farms[1]: "read"})[1]) as opened:
        yield opened


def has_ended(up, token):
    with refused("UNAUTHENTICATED", "session has ended"):
        roles_of(up, token)
    return True


def test_an_address_and_a_password_may_be_typed_in_any_usual_way(up, client, stranger, farms):
    link = client.people.invite(" Vét@Example.com ", "keep", [farms[0]])
    for weak in ("too short", "aaaaaaaaaaaaaaaa", "VÉT@example.com", "long " * 41):
        with refused("INVALID_ARGUMENT"):
            stranger.accept_invitation(link.token, weak)
    stranger.accept_invitation(link.token, "grüne Wiese im März")
    session = stranger.sign_in("VE\u0301T@example.com\xa0", "gru\u0308ne Wiese im Ma\u0308rz ")
    assert roles_of(up, session.token) == {farms[0]: "keep"}
    for typo in ("vet", "vet@example", "vet@example,com", "a@example.com b@example.com", "\0@a.b"):
        with refused("INVALID_ARGUMENT", "not an e-mail address"):
            client.people.invite(typo, "read", [farms[0]])
    with refused("NOT_FOUND", "no farms/nowhere"):
        client.people.invite(new_address(), "read", ["farms/nowhere"])
    with refused("INVALID_ARGUMENT", "read, keep or manage"):
        client.people.invite(new_address(), "ingest", [farms[0]])


def test_a_wrong_password_and_an_unknown_address_get_one_answer(client, stranger, farms):
    invited = new_address()
    client.people.invite(invited, "read", [farms[0]])
    for address in (join(client, {farms[0]: "read"})[0], invited, new_address()):
        for password in (NEW, ""):
            with refused("UNAUTHENTICATED", "^the address or the password is wrong$"):
                stranger.sign_in(address, password)


def test_sessions_end_with_a_sign_out_a_new_password_or_a_removal(up, client, stranger, farms):
    address, first = join(client, {farms[0]: "read"})
    second, third = (stranger.sign_in(address, PASSWORD).token for _ in range(2))
    with up.client(first) as person:
        person.sessions.sign_out()
    assert has_ended(up, first)

    with up.client(second) as person:
        with refused("PERMISSION_DENIED", "not your current password"):
            person.sessions.change_password(NEW, NEW)
        assert roles_of(up, third)
        person.sessions.change_password(PASSWORD, NEW)
    assert has_ended(up, third)
    assert roles_of(up, second)
    with refused("UNAUTHENTICATED"):
        stranger.sign_in(address, PASSWORD)

    reset = stranger.accept_invitation(client.people.new_link(address).token, PASSWORD).token
    assert has_ended(up, second)
    unused = client.people.new_link(address).token
    client.people.remove(address)
    with refused("NOT_FOUND"):
        stranger.accept_invitation(unused, NEW)
    stranger.accept_invitation(client.people.invite(address, "read", farms).token, NEW)
    assert has_ended(up, reset)  # Joining again doesn't revive it.


def test_a_keys_session_ends_with_it_and_makes_nothing_that_would_last(up, client, farms):
    key = client.create_key("manage", [farms[0]])
    with up.client(key.secret) as holder:
        token = holder.sessions.sign_in_with_key().token
    with up.client(token) as session:
        assert [farm.name for farm in session.list_farms()] == [farms[0]]
        with refused("PERMISSION_DENIED"):
            session.sessions.sign_in_with_key()
        with refused("PERMISSION_DENIED", "only ingest keys"):
            session.create_key("read", [farms[0]])
        link = session.people.invite(new_address(), "manage", [farms[0]])
    client.revoke_key(key.key.name)
    assert has_ended(up, token)
    with refused("NOT_FOUND"):
        client.sessions.invitation(link.token)


def test_a_manager_sees_and_changes_only_their_own_farms_roles(up, client, manager, farms):
    own, other = farms
    both, token = join(client, {own: "keep", other: "manage"})
    outsider, _ = join(client, {other: "read"})
    me = manager.sessions.caller().who
    seen = {person.address: roles_by_farm(person.roles) for person in manager.people.all()}
    assert seen == {me: {own: "manage"}, both: {own: "keep"}}
    for code, attempt in (
        ("PERMISSION_DENIED", lambda: manager.people.invite(both, "read", all_farms=True)),
        ("PERMISSION_DENIED", lambda: manager.people.new_link(both)),
        ("NOT_FOUND", lambda: manager.people.new_link(outsider)),
        ("NOT_FOUND", lambda: manager.people.set_role(outsider, "read", [own])),
        ("NOT_FOUND", lambda: manager.people.remove(outsider)),
        ("FAILED_PRECONDITION", lambda: manager.people.new_link(me)),
        ("FAILED_PRECONDITION", lambda: manager.people.remove(me)),
    ):
        with refused(code):
            attempt()
    manager.people.set_role(both, "read", [own])
    assert roles_of(up, token) == {own: "read", other: "manage"}
    manager.people.remove(both)
    assert roles_of(up, token) == {other: "manage"}


def test_a_link_never_opens_a_farm_that_its_maker_lacks(up, client, manager, stranger, farms):
    own, other = farms
    address, _ = join(client, {own: "read"})
    reset = manager.people.invite(address, "keep", [own]).token
    client.people.set_role(address, "manage", [other])
    with refused("PERMISSION_DENIED", "not your current password"):
        stranger.accept_invitation(reset, NEW)

    outsider, token = join(client, {other: "manage"})
    link = manager.people.invite(outsider, "keep", [own]).token
    with refused("PERMISSION_DENIED", "not your current password"):
        stranger.accept_invitation(link, NEW)
    assert roles_of(up, token) == {other: "manage"}
    stranger.accept_invitation(link, PASSWORD)
    assert roles_of(up, token) == {own: "keep", other: "manage"}


def test_a_new_password_ends_the_links_of_whoever_had_the_account(
    client, manager, stranger, up, farms
):
    """The manager takes an address before its owner joins, and keeps a link made with it."""
    own, other = farms
    victim, taken = join(client, {other: "manage"})[0], new_address()
    session = stranger.accept_invitation(manager.people.invite(taken, "manage", [own]).token, NEW)
    with up.client(session.token) as impostor:
        kept = impostor.people.invite(victim, "read", [own]).token
    link = client.people.invite(taken, "manage", all_farms=True).token
    token = stranger.accept_invitation(link, PASSWORD).token
    with refused("NOT_FOUND"):
        stranger.accept_invitation(kept, NEW)

    unused = client.people.new_link(taken).token
    with up.client(token) as owner:
        owner.sessions.change_password(PASSWORD, NEW)
    with refused("NOT_FOUND"):
        stranger.invitation(unused)
    client.people.remove(taken)


def test_an_open_link_follows_a_change_of_mind(client, manager, stranger, farms):
    address = new_address()
    first = client.people.invite(address, "manage", farms).token
    second = client.people.invite(address, "read", [farms[1]]).token
    assert roles_by_farm(stranger.invitation(second).roles) == {
        farms[0]: "manage",
        farms[1]: "read",
    }
    manager.people.remove(address)
    assert roles_by_farm(stranger.invitation(second).roles) == {farms[1]: "read"}
    third = manager.people.invite(new_address(), "manage", [farms[0]]).token
    client.people.set_role(manager.sessions.caller().who, "keep", [farms[0]])
    for withdrawn in (first, third):
        with refused("NOT_FOUND"):
            stranger.invitation(withdrawn)


def test_a_stream_ends_with_its_role(up, client, farms):
    address, token = join(client, dict.fromkeys(farms, "read"))
    with up.client(token) as person:
        watch = person.watch_inventory(farms[0])
        next(watch)
        client.people.remove(address, [farms[0]])

        def watch_on():
            for animals in (4, 8) * 100:
                for _ in range(5):
                    client.send_frame(f"{farms[0]}/cameras/cam", ago(), picture(animals))
                next(watch)

        with refused("PERMISSION_DENIED", "roles have changed"):
            watch_on()


def test_a_farm_reads_its_own_audit_log_and_no_others(up, client, manager, farms):
    own, other = farms
    me, key = manager.sessions.caller().who, manager.create_key("ingest", [own], label="barn").key
    manager.revoke_key(key.name)
    manager.revoke_key(key.name)
    client.people.invite(new_address(), "read", [other])
    with up.client(client.create_key("read", [own]).secret) as reader:
        events = list(reader.audit.events())
    assert {event.farm for event in events} == {own}
    called = f"barn (key {key.name.removeprefix('keys/')})"
    assert [(event.who, event.text) for event in events[1:3]] == [
        (me, f"Revoked {called}, with the role ingest"),
        (me, f"Made {called}, with the role ingest"),
    ]


def test_the_commands_take_a_person_from_invitation_to_removal(up, cli, stranger, farms):
    def typing(lines, *arguments):
        process = cli.start("people", *arguments, stdin=subprocess.PIPE)
        stdout, stderr = process.communicate(lines)
        assert process.returncode == 0, stderr
        return stdout.strip()

    address, admin = new_address(), cli.environment
    link = cli("people", "invite", address, farms[0], "--role", "keep").stdout.strip()
    page, token = link.split("/join?token=")
    assert page == admin["BARNCOUNT_WEB"]
    stranger.accept_invitation(token, PASSWORD)
    cli("people", "set-role", address, "--all-farms", "--role", "read")
    (row,) = (row for row in cli.rows("people", "list") if row["address"] == address)
    assert (row["roles"], row["signs_in_with"]) == (f"read all farms, keep {farms[0]}", "password")

    cli.environment = {"BARNCOUNT_ADDRESS": up.address}
    session = cli.environment["BARNCOUNT_API_KEY"] = typing(f"{PASSWORD}\n", "sign-in", address)
    typing(f"{PASSWORD}\n{NEW}\n", "password")
    (row,) = cli.rows("audit", farms[0], "--last", 1)
    assert (row["who"], row["change"]) == (address, "Changed their password")
    cli.environment = admin
    cli("people", "remove", address)
    assert has_ended(up, session)

    stored = b"".join(path.read_bytes() for path in up.data.glob("barncount.db*"))
    assert b"$argon2id$" in stored
    for secret in (token, session, PASSWORD, NEW):
        assert secret.encode() not in stored
        assert secret not in up.log
