"""Days beside the herd book, in exports and on the command line."""

import csv
import io
from datetime import UTC, datetime, timedelta

import pytest

from barncount.client.export import daily_csv
from barncount.v1 import aggregation_pb2 as pb
from barncount.v1.aggregation_pb2_grpc import AggregationServiceStub
from tests.installations import ago, counted, new_farm, picture, send_all


def noon(days_ago):
    return datetime.now(UTC).replace(hour=12, minute=0) - timedelta(days=days_ago)


def sheet(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


@pytest.fixture(scope="module")
def farm(up):
    """`sold` lost four of twelve on an evening. `died` was last seen two days ago."""
    seen = {"sold": {2: 12, 1: 8}, "died": {2: 6}, "gone": {1: 4}, "never": {}}
    with up.client() as client:
        pens = {pen: {"barn": "east"} for pen in seen}
        name = new_farm(client, pens=pens, cameras={pen: [{"pen": pen}] for pen in seen})
        for pen, days in seen.items():
            frames = [(noon(day), picture(animals)) for day, animals in days.items()]
            if frames:
                send_all(client, f"{name}/cameras/{pen}", frames)
                counted(client, f"{name}/pens/{pen}", len(frames))
        for pen, animals in (("sold", 12), ("died", 6), ("never", 9)):
            client.book.record(f"{name}/pens/{pen}", "arrival", animals, time=noon(3))
        client.book.record(f"{name}/pens/sold", "sale", 4, time=noon(2) + timedelta(hours=6))
        client.delete_pen(f"{name}/pens/gone")
    return name


def test_every_pen_has_a_row_for_every_day(client, farm):
    rows = sheet(daily_csv(client, farm, None, None))
    assert {
        pen: [(row["count"], row["book"]) for row in rows if row["pen"] == pen][:3]
        for pen in {row["pen"] for row in rows}
    } == {
        "sold": [("12", "8"), ("8", "8"), ("", "8")],
        "died": [("6", "6"), ("", "6"), ("", "6")],
        "gone": [("", ""), ("4", ""), ("", "")],
        "never": [("", "9")] * 3,
    }
    day = [noon(n).date().isoformat() for n in (1, 0)]
    assert [row["day"] for row in sheet(daily_csv(client, farm, *day))] == [day[0]] * 4
    assert sheet(daily_csv(client, farm, "2150-01-01", None)) == []


def test_a_booked_sale_is_no_difference(client, farm):
    pen = f"{farm}/pens/sold"
    day = next(client.period_counts(pen, "day"))
    assert (day.expected_at_start, day.expected_count, day.difference) == (12, 8, 0)
    assert sheet(daily_csv(client, farm, None, None))[0]["difference"] == "0"
    assert [f.expected_count for f in client.frame_counts(pen, newest_first=True)] == [8, 12]


def test_days_and_frames_come_in_pages_without_gaps_or_repeats(client):
    farm, stub = new_farm(client), AggregationServiceStub(client.connection.channel)
    send_all(client, f"{farm}/cameras/cam", [(ago(days=n), picture()) for n in (300, 20, 3)])
    frames = counted(client, f"{farm}/pens/pen", 3)
    request = pb.ListPenDaysRequest(farm=farm, page_size=1)
    pages = list(client.connection.pages(stub.ListPenDays, request))
    days = [row for page in pages for row in page.days]
    assert (len(pages), len(days), list(client.pen_days(farm))) == (4, 22, days)
    request = pb.ListFrameCountsRequest(pen=f"{farm}/pens/pen", page_size=1, newest_first=True)
    pages = client.connection.pages(stub.ListFrameCounts, request)
    assert frames[::-1] == [page.counts[0] for page in pages]


def test_the_commands_answer_for_all_of_a_keys_farms(cli, client, farm):
    other = new_farm(client, pens={"pen": {"expected_count": 12}})
    send_all(client, f"{other}/cameras/cam", [(ago(), picture(8))])
    counted(client, f"{other}/pens/pen", 1)
    key = client.create_key("read", [farm, other]).secret
    cli.environment = cli.environment | {"BARNCOUNT_API_KEY": key}

    rows = cli.rows("inventory", "--attention")
    assert [(row["pen"], row["barn"], row["concern"], row["difference"]) for row in rows] == [
        ("pen", None, "off", -4),
        *((pen, "east", "unseen", None) for pen in ("never", "sold", "died")),
    ]
    for options in ([], ["--attention"]):
        last = cli("inventory", *options).stdout.splitlines()[-1]
        assert last.startswith("Total pigs: 8 (")
        assert last.endswith("), 4 fewer than in the book; 1 pen off; 3 pens unseen")

    cli("export", "all.csv")
    exported = {f"farms/{row['farm']}" for row in sheet((cli.folder / "all.csv").read_bytes())}
    assert exported == {farm, other}
    assert "name the file" in cli("export", farm, status=2).stderr
