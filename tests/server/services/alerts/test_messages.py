"""Messages from one installation, which may reach 127.0.0.1 and nothing else."""

import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest
from playwright.sync_api import expect

from tests.installations import Up, ago, counted, new_farm, picture, refused, send_all
from tests.people import join
from tests.server.services.alerts.receivers import Mosquitto, PushServer, mail_server
from tests.servers import eventually
from tests.web.browsing import browser, check_layout, page, press, sign_in  # noqa: F401


@pytest.fixture(scope="module")
def mailbox(certificate):
    with mail_server(certificate) as opened:
        yield opened


@pytest.fixture(scope="module")
def up(tmp_path_factory, mailbox, certificate):
    rule = {"allowed_networks": "127.0.0.1/32", "denied_networks": "0.0.0.0/0,::/0"}
    started = Up(tmp_path_factory.mktemp("up"), mail_url=mailbox.url, **rule)
    started.environment["SSL_CERT_FILE"] = str(certificate[0])
    with started:
        started.web = started.client_env["BARNCOUNT_WEB"]
        yield started
        assert "Traceback" not in started.log, started.log
        assert "hidden" not in started.log


def test_an_alert_reaches_a_mailbox_a_phone_and_a_broker(cli, client, up, mailbox, tmp_path):
    farm, pen = "farms/Süd #1+", "<b>=?utf-8?q?x?="
    pens = {pen: {"expected_count": 20, "alert_after_seconds": 3}}
    new_farm(client, name=farm, pens=pens, cameras={"cam": [{"pen": pen}]})
    with PushServer() as phone, Mosquitto(tmp_path / "broker") as broker:
        for url in ("vet@example.com", phone.url, f"{broker.url}/site/barn"):
            name = cli("messages", "add", url, farm).stdout.strip()
        cli("messages", "change", name, "--summary-at", 6, "--label", "Feed computer")
        start = ago()
        frames = [(start - timedelta(seconds=n), picture()) for n in range(3)]
        send_all(client, f"{farm}/cameras/cam", frames)
        eventually(lambda: mailbox.of("vet@example.com") and phone.posts and broker.published)
        (alert,) = client.alerts.of(farm)
        with up.client(client.create_key("keep", [farm]).secret) as keeper:
            keeper.alerts.acknowledge(alert.name)
        eventually(lambda: len(broker.published) == 2)
        cli("messages", "test", name, "--summary")
        eventually(lambda: len(broker.published) == 3)
    link = f"{up.web}/pen?farm=S%C3%BCd+%231%2B&pen=%3Cb%3E%3D%3Futf-8%3Fq%3Fx%3F%3D"
    link += f"&from={alert.open_time.ToDatetime():%FT%TZ}#pictures"
    (mail,), (push,) = mailbox.of("vet@example.com"), phone.pushes
    title = "Süd #1+: Pen <b>= ?utf-8?q?x?= differs from its herd book"
    assert mail["subject"] == push["title"] == title
    assert mail.get_content_type() == "text/plain"
    text = ["The camera counts 8, and the book has 20.", "", link]
    assert mail.get_content().splitlines() == push["message"].splitlines() == text
    assert phone.posts[0][0]["x-click"] == link
    topics, (opened, acknowledged, summary) = zip(*broker.published, strict=True)
    assert topics == (*["site/barn/farms/Süd %231%2B/alerts"] * 2, "site/barn/summary")
    assert (opened["alert"]["pens"], opened["link"]) == ([f"{farm}/pens/{pen}"], link)
    assert acknowledged["type"] == "alert.acknowledged"
    assert summary["farms"][0]["pens"][0]["difference"] == -12

    rows = cli.rows("messages", "list", farm)
    assert [(row["origin"], row["summary_at"]) for row in rows] == [
        ("vet@example.com", None),
        ("127.0.0.1", None),
        (broker.address, 6),
    ]
    notes = [text for (text,) in up.sql("SELECT text FROM audit")]
    assert (
        f"Added destination {rows[0]['name'][13:]} (e-mail, vet@example.com), for alerts" in notes
    )
    assert "hidden" not in str([rows, notes, up.sql("SELECT * FROM destinations")])


def test_a_destination_shows_each_manager_only_their_own_farms(client, up):
    north, south = new_farm(client), new_farm(client)
    with up.client(client.create_key("manage", [north, south]).secret) as desk:
        shared = desk.destinations.create("desk@example.com")
    everywhere = client.destinations.create("owner@example.com", alerts=False, summary_hour=0)
    assert (set(shared.farms), everywhere.all_farms) == ({north, south}, True)
    with up.client(client.create_key("manage", [north]).secret) as manager:
        assert [each.farms for each in manager.destinations.of()] == [[north]]
        with refused("PERMISSION_DENIED"):
            manager.destinations.update(shared.name, label="", alerts=False, summary_hour=1)
        with refused("NOT_FOUND"):
            manager.destinations.delete(everywhere.name)
        manager.destinations.delete(shared.name)
        assert not list(manager.destinations.of())
    client.destinations.delete(everywhere.name)
    assert [each.farms for each in client.destinations.of(south)] == [[south]]


def test_a_removed_person_gets_no_more_mail_about_that_farm(client, up):
    farms = north, south, east = [new_farm(client) for _ in range(3)]
    address, _ = join(client, dict.fromkeys(farms, "read"))
    add = client.destinations.create
    made = [
        add(address.upper(), farms),
        add(address, [north]),
        add(address),
        add("a@example.com", farms),
    ]

    def left():
        found = {each.name: each for each in client.destinations.of()}
        kept = (found.get(each.name) for each in made)
        return [each and (each.all_farms or set(each.farms)) for each in kept]

    with up.client(client.create_key("manage", [north]).secret) as manager:
        manager.people.remove(address)
    assert left() == [{south, east}, None, True, set(farms)]
    assert next(client.audit.events(north)).text == f"Removed {address} from this farm"
    client.people.set_role(address, "read", all_farms=True)
    client.people.remove(address, [south])  # They can still read it.
    assert left() == [{south, east}, None, True, set(farms)]
    client.people.remove(address, all_farms_role=True)
    assert left() == [{east}, None, None, set(farms)]


def test_a_destination_is_added_tried_changed_and_removed_by_phone(page, client, mailbox):  # noqa: F811
    farm = new_farm(client, pens={"pen": {"expected_count": 9}}, time_zone="Europe/Berlin")
    send_all(client, f"{farm}/cameras/cam", [(ago(), picture())])
    counted(client, f"{farm}/pens/pen", 1)
    sign_in(page, client, "manage", farm)
    page.wait_for_url("**/farm?*")
    page.goto("/messages")
    form, label = page.locator("#new"), "<i>Night shift</i>"
    form.get_by_label("Whom it is for").press_sequentially(label)
    for typed, fault in (
        ("night@example,com", "give one e-mail address"),
        (mailbox.url.replace("p%2Fw", "pw") + "&to=night@example.com", "user name or password"),
    ):
        form.get_by_label("E-mail address").clear()
        form.get_by_label("E-mail address").press_sequentially(typed)
        press(page, "Send a test and add it")
        expect(page.get_by_role("alert")).to_contain_text(fault)
    check_layout(page, "messages-refused")
    form.get_by_label("E-mail address").clear()
    form.get_by_label("E-mail address").press_sequentially("night@example.com ")
    press(page, "Send a test and add it")
    card = page.locator("section", has_text=label)
    expect(card).to_contain_text("Summary at 07:00, Europe/Berlin")
    with page.expect_navigation():
        press(page, "Send the summary now")
    _, summary = mailbox.of("night@example.com")
    assert summary.get_content().startswith(f"{farm[6:]}: 8 pigs of 9 in the book (-1).")
    card.get_by_text("Change or remove").click()
    page.get_by_text("Other kinds of url").click()
    check_layout(page, "messages")
    card.get_by_label("Daily summary").select_option("0")
    press(page, "Save")
    expect(card).to_contain_text("Summary at 00:00")
    card.get_by_text("Change or remove").click()
    page.on("dialog", lambda dialog: dialog.accept())
    press(page, "Remove")
    expect(card).to_have_count(0)
    assert not list(client.destinations.of(farm))


def test_a_farm_may_add_and_test_only_so_many_addresses_in_an_hour(client, up, mailbox):
    farm, other = new_farm(client), new_farm(client)
    for _ in range(19):
        client.destinations.delete(client.destinations.create("a@example.com", [farm]).name)
    made = client.destinations.create("o'hara+barn@example.com", [farm])
    with refused("RESOURCE_EXHAUSTED", "may add 20 e-mail addresses"):
        client.destinations.create("a@example.com", [farm])
    client.destinations.test(made.name)
    with closing(sqlite3.connect(up.data / "barncount.db", timeout=60)) as database, database:
        newest = "until = (SELECT max(until) FROM password_tries)"
        database.execute(f"UPDATE password_tries SET tries = 20 WHERE {newest}")  # To save time.
    with refused("RESOURCE_EXHAUSTED", "wait (59|60) min"):
        client.destinations.test(made.name)
    assert len(mailbox.of("o'hara+barn@example.com")) == 1
    assert client.destinations.create("a@example.com", [other])
