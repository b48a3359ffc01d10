"""The courier, and the queue before it, against receivers on loopback."""

import json
from datetime import UTC, datetime
from ipaddress import ip_network
from itertools import pairwise
from urllib.parse import parse_qs
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import select, update

from barncount.cameras.address import AddressRule, CameraUrl
from barncount.common.errors import CameraError, SettingsError
from barncount.domain.access import Grant
from barncount.domain.times import DAY, HOUR, MINUTE, from_datetime, now, to_datetime
from barncount.server.app.settings import Settings
from barncount.server.services.alerts.destinations import DestinationService
from barncount.server.services.alerts.findings import Finding
from barncount.server.services.alerts.sending.channels import check_mail_url, full_url, open_channel
from barncount.server.services.alerts.sending.courier import Courier, notify
from barncount.server.services.alerts.sending.notices import NoticeOutbox
from barncount.server.services.alerts.sending.summaries import last_time, queue_summaries
from barncount.server.services.alerts.sending.wording import compose
from barncount.server.services.alerts.turning import changes_to, save_changes
from barncount.server.store.schema.alerts import destinations, notices
from barncount.server.store.vault import Vault
from barncount.v1.destinations_pb2 import CreateDestinationRequest
from tests.installations import encryption_key
from tests.server.services.alerts.estate import Estate
from tests.server.services.alerts.receivers import Mosquitto, PushServer, mail_server
from tests.servers import eventually

WEB, TEST = "https://barn.example.com", [{"type": "test"}]
EVERYWHERE = [ip_network("0.0.0.0/0"), ip_network("::/0")]
LOOPBACK = Courier(AddressRule([ip_network("127.0.0.1/32")], EVERYWHERE), WEB)


@pytest.fixture
def phone():
    with PushServer() as server:
        yield server


class Desk:
    """One destination for all farms."""

    def __init__(self, database, url, **choices):
        self.database = database
        request = CreateDestinationRequest(url=url, destination=choices)
        service = DestinationService(database, self._outbox())
        service.create_destination(request, Grant("manage", None))

    def _outbox(self):
        return NoticeOutbox(self.database, Vault(encryption_key()), LOOPBACK, None)

    def sends(self, after=0):
        """That much later, in a service that has been restarted."""
        with self.database.write() as connection:
            for column in (destinations.c.paused_until, notices.c.due_at):
                connection.execute(update(column.table).values({column: column - after}))
        return self._outbox().step()

    @property
    def row(self):
        with self.database.read() as connection:
            return connection.execute(select(destinations)).one()


def test_a_storm_is_a_few_messages_and_none_is_lost_to_an_outage(database, phone):
    estate, desk = Estate(database, farms=3, pens=12), Desk(database, phone.url, alerts=True)
    estate.passes(30, count=20)
    phone.status = 503
    assert desk.sends()
    assert desk.row.fault == "it answers with HTTP status 503"
    phone.status = 200
    assert desk.sends(after=MINUTE)
    assert (desk.row.fault, desk.row.pause) == ("", MINUTE)
    assert phone.pushes[0] == phone.pushes[1]
    assert phone.pushes[1]["title"] == "3 farms: 36 new alerts"
    text = phone.pushes[1]["message"]
    assert text.startswith(
        "farm-0: pen-0 differs from its herd book\nThe camera counts 20, and the book has 30.\n"
        f"{WEB}/pen?farm=farm-0&pen=pen-0&from={to_datetime(estate.time):%FT%TZ}#pictures\n\n"
    )
    assert text.endswith(f"There is more on the page.\n\n{WEB}/")
    assert len(text) <= 1000

    estate.passes(30)
    with database.write() as connection:
        connection.execute(update(destinations).values(paused_until=now() + 10 * MINUTE))
    assert not desk.sends()
    assert desk.sends(after=10 * MINUTE)
    assert [push["title"] for push in phone.pushes[2:]] == ["3 farms: 36 alerts resolved"]
    assert desk.row.pause == 2 * MINUTE
    assert not desk.sends(after=HOUR)


def test_a_crowd_does_not_wait_for_a_long_pause_to_end(database, phone):
    estate, desk = Estate(database, farms=1, pens=1), Desk(database, phone.url, alerts=True)
    with database.write() as connection:
        pause = {"pause": 15 * MINUTE, "paused_until": now() + 13 * MINUTE}
        connection.execute(update(destinations).values(pause))
    for kind in ("activity", "crowding"):
        assert not desk.sends()
        found = Finding(kind, "farms/farm-0/pens/pen-0", True, "Look at the birds.")
        with database.write() as connection:
            save_changes(connection, 1, changes_to([], [found], estate.time))
    assert desk.sends()
    assert phone.pushes[0]["message"].startswith("farm-0: pen-0 has birds crowding together")


def test_twenty_farms_have_one_summary_a_day(database, phone):
    estate = Estate(database, farms=20, pens=2)
    hour = to_datetime(estate.time + 2 * HOUR).hour
    desk = Desk(database, phone.url, summary_hour=hour)
    queue_summaries(database, estate.time)
    assert not desk.sends()
    estate.time += 2 * HOUR
    estate.write(5, lambda pen: {7: 1, 10: None}.get(pen, 30))
    for _ in range(2):
        queue_summaries(database, estate.time)
    assert desk.sends()
    assert not desk.sends(after=HOUR)
    (push,) = phone.pushes
    assert push["title"] == "Daily summary of 20 farms: 1 pen off, 1 pen unseen"
    assert push["message"].split("\n\n")[:5] == [
        "In all: 1141 pigs of 1170 in the book (-29), with 1 pen unseen.",
        "farm-3: 31 pigs of 60 in the book (-29).",
        f"farm-3, pen-0 is off: 1 pig of 30 in the book (-29).\n{WEB}/pen?farm=farm-3&pen=pen-0",
        "farm-4: 30 pigs of 30 in the book, with 1 pen unseen.\nUnseen: pen-1.",
        "farm-0: 60 pigs of 60 in the book.",
    ]


def test_a_receiver_that_was_down_for_days_gets_only_the_last_summary(database, phone):
    estate, desk = Estate(database, farms=1, pens=1), Desk(database, phone.url, summary_hour=7)
    for count in (28, 29, 30):
        estate.time += DAY
        estate.write(5, lambda _, count=count: count)
        queue_summaries(database, estate.time)
    assert desk.sends()
    assert not desk.sends(after=HOUR)
    assert phone.pushes[0]["message"].startswith("farm-0: 30 pigs of 30")


@given(
    st.integers(0, 23),
    st.sampled_from(["Europe/Berlin", "Asia/Kolkata", "America/Santiago"]),
    st.sampled_from([(3, 28), (4, 3), (9, 4), (10, 24)]),
)
def test_a_summary_is_due_once_a_day_as_the_clocks_change(hour, zone, day):
    start = from_datetime(datetime(2026, *day, tzinfo=UTC))
    moments = range(start, start + 3 * DAY, HOUR // 2)
    times = [last_time(hour, ZoneInfo(zone), moment) for moment in moments]
    assert all(0 <= moment - at < 25 * HOUR for moment, at in zip(moments, times, strict=True))
    due = sorted(set(times))
    assert all(23 * HOUR <= b - a <= 25 * HOUR for a, b in pairwise(due))


def test_every_connection_is_held_to_the_address_rule(phone, certificate, tmp_path):
    """A name is checked only there, so no name server can change its answer afterwards."""
    with mail_server(certificate) as mailbox, Mosquitto(tmp_path) as broker:
        for url in (phone.url, f"{mailbox.url}&to=vet@example.com", broker.url):
            fault = Courier(AddressRule(), WEB).deliver(url.replace("127.0.0.1", "localhost"), TEST)
            assert fault.startswith("its address is not allowed")
    assert phone.posts == mailbox == broker.published == []


def test_a_failure_names_its_cause(phone, certificate, tmp_path):
    with mail_server(certificate) as mailbox, Mosquitto(tmp_path) as broker:
        faults = {
            f"{mailbox.url}&to=vet@example.com": "its certificate is not trusted",
            broker.url.replace("hidden", "wrong"): "it refuses the user name or password",
            phone.url.replace("ntfy:", "ntfys:"): "it doesn't speak TLS on that port",
        }
        assert {url: LOOPBACK.deliver(url, TEST) for url in faults} == faults
    assert LOOPBACK.deliver(broker.url, TEST) == "it can't be reached, or doesn't answer in time"


def test_a_trusted_certificate_is_accepted(certificate, tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate[0]))
    with PushServer(certificate) as phone, Mosquitto(tmp_path, certificate) as broker:
        urls = f"ntfys://localhost:{phone.server_port}/topic", broker.secure_url
        assert [LOOPBACK.deliver(url, TEST) for url in urls] == ["", ""]
        assert eventually(lambda: broker.published)[0][0] == "barncount/test"
    assert phone.pushes[0]["title"] == "A test from barncount"


def test_no_redirect_is_followed_and_no_endless_answer_is_read(phone):
    phone.status = 307
    assert LOOPBACK.deliver(f"gotify://{phone.address}/token", TEST).endswith("status 307")
    assert len(phone.posts) == 1
    phone.status, phone.is_endless = 200, True
    assert LOOPBACK.deliver(phone.url, TEST) == "its answer is too long"


@pytest.mark.parametrize("url", ["pover://user@token", "tgram://123456:token/42"])
def test_a_service_with_a_host_of_its_own_gets_names_as_text(url, phone):
    notifier, name = open_channel(url), "<b>&</b>"
    notifier.plugin.notify_url = f"http://{phone.address}/"
    alert = {"name": "1", "kind": "KIND_COUNT", "title": name, "message": name}
    assert (
        notify(notifier, [{"type": "alert.opened", "farm": "farms/x", "alert": alert}], WEB) == ""
    )
    ((_, body),) = phone.posts
    if url.startswith("tgram"):
        assert json.loads(body)["text"].count("&lt;b&gt;&amp;&lt;/b&gt;") == 2
    else:
        sent = parse_qs(body.decode())
        assert (sent["title"], sent.get("html")) == ([f"x: {name}"], None)


@pytest.mark.parametrize(
    ("typed", "fault"),
    [
        ("vet@example.com", "BARNCOUNT_MAIL_URL"),
        ("a@example.com, b@example.com", "one e-mail address"),
        ("syslog://hidden", "starts with"),
        ("ntfy://hidden", "ntfys://HOST/TOPIC"),
        ("ntfy://push.example/hidden/two", "one receiver"),
        ("ntfy://push.example/x?attach=hidden", "takes token, priority"),
        ("ntfy://push.example/x?token=t;%61ttach=hidden", "unknown option"),
        ("tgram://1:hidden/2?template=hidden", "takes none"),
        ("tgram://1:hidden", "CHAT_ID"),
        ("mailtos://u:hidden@mail.example?to=a@example.com&pgppub=hidden", "unknown option"),
        ("mailtos://u:hidden@mail.example?from=a@example.com", "to=ADDRESS"),
        ("mailtos://u:hidden@mail.example?to=a@example.com,b@example.com", "one receiver"),
        ("gotify://u:hid/den@push.example/token", "%2F"),
        ("mqtt://u:hidden@broker.example/a/+", "topic"),
        ("mqtt://u:hidden@broker.example:port", "must be a number"),
    ],
)
def test_a_url_is_refused_without_being_repeated(typed, fault):
    with pytest.raises(CameraError, match=fault) as refusal:
        open_channel(full_url(typed, None))
    assert "hidden" not in str(refusal.value)


_PIECES = [*"/:@?&=%[]., ", "to=", "mode=", "priority=", "a@b.example", "host", "12", "::1", "é"]


@given(
    st.sampled_from(["mailtos", "ntfy", "gotifys", "pover", "tgram", "mqtt"]),
    st.lists(st.sampled_from(_PIECES)).map("".join),
)
def test_any_url_opens_or_is_refused(scheme, rest):
    try:
        assert isinstance(open_channel(f"{scheme}://{rest}").server, CameraUrl)
    except CameraError as error:
        assert "url" in str(error) or "topic" in str(error)  # noqa: PT017


def test_the_link_that_the_ntfy_app_shows_is_understood():
    assert open_channel(full_url("https://ntfy.sh/hidden", None)).origin == "ntfy.sh"


def test_the_operator_is_told_of_a_missing_or_mistyped_setting():
    for url in ("", "http://127.0.0.1:8050", WEB):
        assert ("BARNCOUNT_WEB_URL" in compose(TEST, url).body(1000)) == (url != WEB)
    assert Settings.read(web_url=f"{WEB}/").web_url == WEB
    with pytest.raises(SettingsError, match=r"BARNCOUNT_WEB_URL: .* as https://"):
        Settings.read(web_url="barn.example.com")
    with pytest.raises(SettingsError, match="BARNCOUNT_MAIL_URL"):
        check_mail_url("smtp://mail.example.com")
