import base64
import csv
import hmac
import io
import json
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.installations import Up, ago, counted, farm_message, new_farm, picture, refused, send_all
from tests.servers import eventually


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.posts.append(
            (self.headers, self.rfile.read(int(self.headers["content-length"])))
        )
        self.send_response(500 if len(self.server.posts) == 1 else 204)
        self.end_headers()

    def log_message(self, *_):
        pass


def test_an_alert_goes_out_signed_and_is_tried_again(tmp_path, barncount):
    with (
        HTTPServer(("127.0.0.1", 0), Receiver) as receiver,
        Up(tmp_path / "up", allowed_networks="127.0.0.1/32") as up,
        up.client() as client,
    ):
        receiver.posts, barncount.environment, name = [], up.client_env, "<script>=1+1"
        threading.Thread(target=receiver.serve_forever, daemon=True).start()
        farm = new_farm(
            client,
            pens={name: {"expected_count": 20, "alert_after_seconds": 3}},
            cameras={"cam": [{"pen": name}]},
        )
        url = f"http://127.0.0.1:{receiver.server_port}/hook?token=hidden"
        secret = barncount("webhooks", "add", farm, url).stdout.strip()
        start = ago()
        send_all(
            client,
            f"{farm}/cameras/cam",
            [(start - timedelta(seconds=n), picture()) for n in range(3)],
        )
        (alert,) = eventually(lambda: barncount.rows("alerts", "list"))
        assert alert["message"] == "The camera counts 8, and the book has 20."
        barncount("alerts", "acknowledge", alert["name"])
        barncount("book", "add", f"{farm}/pens/{name}", "sale", 12)
        eventually(lambda: len(receiver.posts) == 4)
        assert not list(client.alerts.of(farm))
        assert "hidden" not in up.log + str(client.alerts.webhooks(farm))
        receiver.shutdown()
    events = [json.loads(body) for _, body in receiver.posts]
    assert [event["type"][6:] for event in events] == [
        "opened",
        "opened",
        "acknowledged",
        "resolved",
    ]
    assert events[0]["alert"]["subject"] == f"{farm}/pens/{name}"
    assert len({headers["webhook-id"] for headers, _ in receiver.posts}) == 3
    for headers, body in receiver.posts:
        signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
        expected = hmac.digest(base64.b64decode(secret.removeprefix("whsec_")), signed, "sha256")
        assert headers["webhook-signature"] == f"v1,{base64.b64encode(expected).decode()}"
        assert b"<" not in body


def test_a_webhook_is_held_to_the_cameras_address_rule(client, up):
    farm = new_farm(client)
    for url in (f"http://{up.address}/", f"http://localhost:{up.port}/", "rtsp://hooks.example/"):
        with refused("INVALID_ARGUMENT"):
            client.alerts.create_webhook(farm, url)


def test_the_expected_count_follows_the_book(client):
    pens = {"a": {"expected_count": 30}, "b": {}, "hens": {"species": "SPECIES_CHICKEN"}}
    farm = new_farm(client, pens=pens, cameras={})
    a, b, book = f"{farm}/pens/a", f"{farm}/pens/b", client.book

    def expected():
        return [pen.expected_count for pen in client.farm_inventory(farm).pens][:2]

    with refused("FAILED_PRECONDITION", "hand count first"):
        book.record(b, "death", 1)
    for _ in range(2):
        book.record(a, "death", 1, request_id="one death")
    book.record(b, "hand-count", 0)
    move = book.record(a, "move", 9, to=b)
    book.record(b, "arrival", 3)
    client.apply_farm(farm_message(farm, pens, {}))
    assert expected() == [20, 12]
    with refused("FAILED_PRECONDITION", "below 0"):
        book.record(a, "sale", 21)
    with refused("INVALID_ARGUMENT", "species"):
        book.record(a, "move", 1, to=f"{farm}/pens/hens")
    book.delete(move.name)
    assert expected() == [29, 3]
    assert [entry.balance for entry in book.of(a)] == [29, 30]


def test_an_export_has_the_farms_days_and_no_formula(client, cli, tmp_path):
    farm = new_farm(
        client, pens={"=1+1": {}}, cameras={"cam": [{"pen": "=1+1"}]}, time_zone="Asia/Tokyo"
    )
    pen, first = f"{farm}/pens/=1+1", datetime(2026, 3, 1, 16, tzinfo=UTC)
    send_all(
        client, f"{farm}/cameras/cam", [(first + timedelta(days=n), picture()) for n in (0, 2)]
    )
    counted(client, pen, 2)
    client.book.record(pen, "hand-count", 10, time=first)
    client.book.record(pen, "death", 1, time=first + timedelta(days=1))
    assert cli.rows("inventory", pen)[0]["bias"] == -2
    cli("export", farm, "days.csv", "--semicolons", "--to", "2026-03-05")
    content = (tmp_path / "days.csv").read_bytes()
    assert content.startswith(b"\xef\xbb\xbfday;pen;")
    rows = csv.DictReader(io.StringIO(content.decode("utf-8-sig")), delimiter=";")
    assert [
        [row[name] for name in ("day", "pen", "count", "book", "difference")] for row in rows
    ] == [
        ["2026-03-02", "'=1+1", "8", "10", "-2"],
        ["2026-03-03", "'=1+1", "", "9", ""],
        ["2026-03-04", "'=1+1", "8", "9", "-1"],
    ]


@pytest.mark.parametrize("hours", ["6", "8-8", "25:00-03:00"])
def test_counting_hours_are_checked(client, hours):
    with refused("INVALID_ARGUMENT", "counting_hours"):
        new_farm(client, pens={"pen": {"counting_hours": hours}})


def test_the_crowded_clip_is_an_alert_only_against_a_wrong_book(client, cli, up, data):
    pens = {
        name: {"expected_count": count, "alert_after_seconds": 60}
        for name, count in (("right", 31), ("wrong", 37))
    }
    wholes = [[(0, 0), (1, 0), (1, 1), (0, 1)], [(1, 0), (1, 1), (0, 1), (0, 0)]]
    views = [
        {"pen": pen, "zone": [{"x": x, "y": y} for x, y in zone]}
        for pen, zone in zip(pens, wholes, strict=True)
    ]
    farm = new_farm(client, pens=pens, cameras={"cam": views})
    cli(
        "send",
        f"{farm}/cameras/cam",
        data / "clips/pigs-crowded.mp4",
        "--start",
        ago(seconds=74).isoformat(),
    )
    counted(client, f"{farm}/pens/wrong", 74)
    eventually(lambda: list(client.alerts.of(farm)))
    # A check sets the time of the next one as it starts. After two changes, a whole one has run.
    due = "SELECT due_at FROM watches JOIN farms ON id = farm_id WHERE 'farms/' || name = ?"
    for _ in range(2):
        before = up.sql(due, farm)
        eventually(lambda before=before: up.sql(due, farm) != before)
    assert [alert.subject for alert in client.alerts.of(farm, include_resolved=True)] == [
        f"{farm}/pens/wrong"
    ]
