"""Joining, signing in and managing people on a phone, with a real OpenID Connect provider."""

import re

import httpx
import pytest
from playwright.sync_api import expect

from tests.installations import Up, new_farm, refused
from tests.people import PASSWORD, join, new_address, roles_of
from tests.servers import Server, free_port, tool
from tests.web.browsing import check_layout, is_told, press, type_in


@pytest.fixture(scope="module")
def provider(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("provider"))
    program = tool("oidc-provider-mock")
    server.command = [program, "--port", server.port, "--require-nonce", "true"]
    with server, httpx.Client(base_url=f"http://{server.address}", trust_env=False) as opened:
        yield opened


@pytest.fixture(scope="module")
def up(tmp_path_factory, provider):
    port = free_port()
    settings = {
        "web_port": port,
        "web_url": f"http://127.0.0.1:{port}",
        "oidc_issuer": provider.base_url,
        "oidc_client_id": "barncount",
        "oidc_client_secret": "the client's secret",
        "oidc_name": "Example ID",
    }
    with Up(tmp_path_factory.mktemp("people"), **settings) as installation:
        installation.web = settings["web_url"]
        yield installation
        assert "Traceback" not in installation.log, installation.log


@pytest.fixture(scope="module")
def phone(up, browser):
    """Opens a page in a browser of its own."""

    def opened(path):
        context = browser.new_context(viewport={"width": 360, "height": 640}, base_url=up.web)
        page = context.new_page()
        page.set_default_timeout(90_000)
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(path)
        return page

    faults = []
    yield opened
    assert faults == []


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()
    page.wait_for_load_state()


def sign_in(page, address, password=PASSWORD):
    type_in(page, "E-mail address", address)
    type_in(page, "Password", password, exact=True)
    page.keyboard.press("Enter")


def choose_password(page, password, again=None):
    type_in(page, "New password", password)
    type_in(page, "The same again", again or password)
    page.keyboard.press("Enter")


def account_at(provider, address, verified=True):
    """A new user of the provider: their subject."""
    subject = new_address().partition("@")[0]
    claims = {"email": address, "email_verified": verified}
    provider.put(f"/users/{subject}", json=claims).raise_for_status()
    return subject


def answer_of(provider, url, subject):
    """The query with which the provider sends that user back."""
    return httpx.URL(provider.post(url, data={"sub": subject}).headers["location"]).params


def through(provider, client, subject, link=""):
    started = client.sessions.start_provider_sign_in()
    back = answer_of(provider, started.url, subject)
    finish = client.sessions.finish_provider_sign_in
    return finish(started.ticket, back["code"], back["state"], link).token


def test_a_keeper_is_invited_joins_gets_another_role_and_is_removed(phone, client):
    north, south = (new_farm(client, name=f"farms/{name}") for name in ("north", "<b>süd: 2&3"))
    boss, keeper = join(client, {north: "manage", south: "manage"})[0], "keeper+barn@example.com"
    desk = phone("/people")
    sign_in(desk, boss, "a wrong password")
    is_told(desk, "The address or the password is wrong")
    check_layout(desk, "people-sign-in")
    sign_in(desk, boss)
    expect(desk.get_by_role("heading", name="People")).to_be_visible()
    desk.wait_for_load_state()
    type_in(desk, "E-mail address", keeper.title())
    desk.get_by_label("Keeper").check()
    press(desk, "Make the link")
    is_told(desk, "Name a farm")
    check_layout(desk, "people-invite")
    desk.get_by_label("north").check()
    press(desk, "Make the link")
    press(desk, "Copy the link")
    check_layout(desk, "people-link")
    link = desk.get_by_label("Link").input_value()

    barn = phone(link)
    choose_password(barn, PASSWORD, f"{PASSWORD}x")
    is_told(barn, "differ")
    choose_password(barn, "pigs")
    is_told(barn, "at least 12")
    check_layout(barn, "people-join")
    choose_password(barn, PASSWORD)
    follow(barn, "Account")
    expect(barn.locator(".tag")).to_have_text(["north: keeper"])
    expect(barn.get_by_role("link", name="People")).to_have_count(0)
    expect(phone(link).locator("#problem")).to_contain_text("used, expired or withdrawn")

    follow(desk, "Back to people")
    follow(desk, keeper)
    desk.get_by_label("north").select_option("No role")
    desk.get_by_label("süd").select_option("Reader")
    check_layout(desk, "people-person")
    press(desk, "Save the roles")
    expect(desk.locator("li", has_text=keeper).locator(".tag")).to_have_text("<b>süd: 2&3: reader")
    check_layout(desk, "people-list")
    follow(desk, "Changes")
    expect(desk.locator("li").first).to_contain_text(f"Removed {keeper} from this farm")
    expect(desk.locator("li").first).to_contain_text(f"{boss} · north", use_inner_text=True)
    check_layout(desk, "people-audit")
    assert barn.goto("/farm?farm=north").status == 403

    follow(desk, "People")
    follow(desk, keeper)
    press(desk, "Remove from my farms")
    expect(desk.get_by_role("heading", name="Invite someone")).to_be_visible()
    barn.goto("/")
    expect(barn.get_by_role("heading", name="Sign in")).to_be_visible()


def test_a_password_is_changed_forgotten_and_reset(up, phone, client):
    address, elsewhere = join(client, {new_farm(client): "read"})
    page = phone("/account")
    sign_in(page, address)
    expect(page.get_by_role("heading", name="Your account")).to_be_visible()
    page.wait_for_load_state()
    type_in(page, "Current password", PASSWORD)
    choose_password(page, "soon & forgotten = 100%")
    expect(page.get_by_role("status")).to_contain_text("is changed")
    check_layout(page, "people-account")
    with refused("UNAUTHENTICATED"):
        roles_of(up, elsewhere)
    (cookie,) = page.context.cookies()
    press(page, "Sign out")
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    with refused("UNAUTHENTICATED"):
        roles_of(up, cookie["value"])

    page.goto(client.people.new_link(address).url)
    choose_password(page, PASSWORD)
    follow(page, "Account")
    expect(page.locator("main")).to_contain_text(address)

    page.context.clear_cookies()
    type_in(page, "Current password", PASSWORD)
    choose_password(page, "this one is never saved")
    expect(page.locator("main")).to_contain_text("that was not saved")
    page.wait_for_load_state()
    sign_in(page, address)
    expect(page.get_by_role("heading", name="Your account")).to_be_visible()


def test_the_cookie_is_never_a_key_and_a_sign_in_stays_on_this_site(up, client):
    key = client.create_key("read", [new_farm(client)]).secret
    with httpx.Client(base_url=up.web, headers={"origin": up.web}, trust_env=False) as web:
        for path in ("//example.com", "/\\example.com", "https://example.com", "/\t/example.com"):
            assert web.post("/sign-in", data={"key": key, "next": path}).headers["location"] == "/"
        ((name, token),) = web.cookies.items()
        assert key not in token
        assert web.get("/account").status_code == 200
        assert web.get("/people").status_code == 403
        web.cookies.clear()
        assert web.get("/account", headers={"cookie": f"{name}={key}"}).status_code == 303


def test_someone_invited_signs_in_through_the_provider(phone, provider, client):
    address, farm = new_address(), new_farm(client).removeprefix("farms/")
    client.people.invite(address, "keep", [f"farms/{farm}"])
    page = phone(f"/audit?farm={farm}")
    follow(page, "Continue with Example ID")
    press(page, "Deny")
    expect(page.locator("#problem")).to_contain_text("cancelled")
    check_layout(page, "people-cancelled")
    page.goto(f"/audit?farm={farm}")
    follow(page, "Continue with Example ID")
    page.get_by_placeholder("sub").fill(account_at(provider, address.upper()))
    press(page, "Authorize")
    expect(page.locator("h1")).to_have_text(f"{farm} / Changes")
    expect(page.locator("li").first).to_contain_text(address)

    other = new_address()
    page.goto(client.people.invite(other, "read", [f"farms/{farm}"]).url)
    follow(page, "Continue with Example ID")
    page.get_by_placeholder("sub").fill(account_at(provider, other, verified=False))
    press(page, "Authorize")
    follow(page, "Account")
    expect(page.locator("main")).to_contain_text(other)
    expect(page.get_by_label("Current password")).to_have_count(0)


def test_only_a_verified_address_or_a_bound_subject_is_trusted(up, provider, client):
    farm = new_farm(client)
    address, by_password = join(client, {farm: "manage"})
    client.people.invite("keeper@example.com", "read", [farm])
    for subject, reason in (
        (account_at(provider, "\N{KELVIN SIGN}eeper@example.com"), "no verified"),
        (account_at(provider, address, verified=False), "no verified"),
        (account_at(provider, address, verified="false"), "no verified"),
        (account_at(provider, new_address()), "no one has invited"),
    ):
        with refused("PERMISSION_DENIED", reason):
            through(provider, client, subject)

    subject = account_at(provider, address)
    assert roles_of(up, through(provider, client, subject)) == {farm: "manage"}
    with refused("UNAUTHENTICATED"):
        roles_of(up, by_password)
    with refused("UNAUTHENTICATED"):
        client.sessions.sign_in(address, PASSWORD)
    provider.put(f"/users/{subject}", json={"email": "renamed@example.com"})
    assert roles_of(up, through(provider, client, subject)) == {farm: "manage"}

    successor, other = account_at(provider, address), new_farm(client)
    with up.client(client.create_key("manage", [other]).secret) as neighbour:
        link = neighbour.people.invite(address, "read", [other]).token
    for token in ("", link):
        with refused("PERMISSION_DENIED", "another account"):
            through(provider, client, successor, token)
    assert roles_of(up, through(provider, client, subject, link)) == {farm: "manage", other: "read"}
    assert roles_of(up, through(provider, client, successor, client.people.new_link(address).token))
    with refused("PERMISSION_DENIED"):
        through(provider, client, subject)


def test_the_providers_answer_works_once_and_only_in_the_browser_that_asked(provider, client):
    subject = account_at(provider, join(client, {new_farm(client): "read"})[0])
    finish = client.sessions.finish_provider_sign_in
    mine, theirs = (client.sessions.start_provider_sign_in() for _ in range(2))
    asked = httpx.URL(mine.url).params
    assert (asked["code_challenge_method"], len(asked["code_challenge"])) == ("S256", 43)

    back = answer_of(provider, theirs.url, subject)
    for ticket in (mine.ticket, ""):
        with refused("PERMISSION_DENIED", "another browser"):
            finish(ticket, back["code"], back["state"])
    with refused("PERMISSION_DENIED", "didn't confirm"):  # Its nonce is the other browser's.
        finish(mine.ticket, back["code"], asked["state"])

    back = answer_of(provider, mine.url, subject)
    assert finish(mine.ticket, back["code"], back["state"]).token
    with refused("PERMISSION_DENIED", "didn't confirm"):
        finish(mine.ticket, back["code"], back["state"])


def test_each_farms_pages_offer_only_what_the_role_on_it_may_do(up, client):
    roles = {new_farm(client): role for role in ("read", "keep", "manage")}
    cookies = {f"barncount-{httpx.URL(up.web).port}": join(client, roles)[1]}
    offered = {}
    with httpx.Client(base_url=up.web, cookies=cookies, trust_env=False) as web:
        for farm, role in roles.items():
            query = {"farm": farm.removeprefix("farms/"), "pen": "pen", "camera": "cam"}
            paths = ("/farm", "/pen", "/pen/improve", "/setup", "/zones")
            pages = "".join(web.get(path, params=query).text for path in paths)
            offered[role] = set(re.findall(r'<form[^>]* action="([^"?]+)', pages))
    assert offered["read"] == set()
    assert offered["keep"] == {"/entry", "/pause"}
    assert offered["manage"] > {"/entry", "/pause", "/setup/time-zone"}
