from datetime import UTC, datetime, timedelta

import grpc
import pytest

from barncount.client.export import daily_csv
from barncount.v1 import aggregation_pb2 as pb
from barncount.v1.aggregation_pb2_grpc import AggregationServiceStub
from tests.installations import (
    LEFT,
    RIGHT,
    ago,
    counted,
    farm_message,
    new_farm,
    picture,
    points,
    send_all,
)
from tests.starters import PIG

FRESH, STALE = pb.PenInventory.STATE_FRESH, pb.PenInventory.STATE_STALE


def test_a_floor_that_goes_down_leaves_the_whole_pen_stale_until_its_frames_come_late(client):
    views = {name: [{"pen": "pen", "floor": name}] for name in ("west", "east")}
    farm = new_farm(client, pens={"pen": {}, "unseen": {}}, cameras=views)
    pen, west, east = f"{farm}/pens/pen", f"{farm}/cameras/west", f"{farm}/cameras/east"
    send_all(client, west, [(ago(minutes=8), picture(8)), (ago(), picture(6))])
    client.send_frame(east, ago(minutes=7), picture(4))
    counted(client, pen, 3)
    inventory = client.farm_inventory(farm)
    assert (inventory.pens[0].state, inventory.pens[0].estimate.count) == (STALE, 12)
    assert "floor east" in inventory.pens[0].reason
    assert not inventory.pens[1].HasField("estimate")
    (total,) = inventory.totals
    assert (total.estimate.count, total.stale_pens) == (12, [pen])
    assert total.missing_pens == [f"{farm}/pens/unseen"]

    client.send_frame(east, ago(minutes=1), picture(4))
    counted(client, pen, 4)
    assert (client.pen_inventory(pen).state, client.pen_inventory(pen).estimate.count) == (
        FRESH,
        10,
    )


def test_a_frame_is_counted_with_the_view_of_its_capture_time(client):
    farm, before = new_farm(client), ago()
    client.apply_farm(farm_message(farm, cameras={"cam": [{"pen": "pen", "zone": points(LEFT)}]}))
    moments = [ago(), before, ago(days=30)]
    send_all(client, f"{farm}/cameras/cam", [(moment, picture()) for moment in moments])
    rows = counted(client, f"{farm}/pens/pen", 3)
    assert [(row.count, row.view_revision) for row in rows] == [(8, 1), (8, 1), (4, 2)]
    assert client.pen_inventory(f"{farm}/pens/pen").estimate.count == 4


def test_a_chicken_house_is_extrapolated_from_its_views(client):
    views = [
        {"pen": "house", "zone": points(zone), "floor": floor, "floor_area_m2": area}
        for zone, floor, area in ((LEFT, "a", 1), (RIGHT, "b", 3))
    ]
    house = {"species": "SPECIES_CHICKEN", "floor_area_m2": 400}
    farm = new_farm(client, pens={"house": house}, cameras={"cam": views})
    client.send_frame(f"{farm}/cameras/cam", ago(), picture(16, "chicken"))
    counted(client, f"{farm}/pens/house", 2)
    birds = round(100 * client.count_chickens(picture(16, "chicken")).result.fractional_count)
    inventory = client.farm_inventory(farm)
    estimate = inventory.pens[0].estimate
    assert (estimate.count, estimate.animals_per_m2) == (birds, round(birds / 400, 3))
    assert 0 < estimate.low < 0.8 * estimate.count < 1.5 * estimate.count < estimate.high
    assert inventory.totals[0].estimate.extrapolated


def test_hours_and_days_across_a_change_of_the_clocks_and_late_frames(client):
    farm = new_farm(client, time_zone="Europe/Berlin")
    pen, camera = f"{farm}/pens/pen", f"{farm}/cameras/cam"
    midnight, hour = datetime(2025, 10, 25, 22, tzinfo=UTC), timedelta(hours=1)
    # The second and third are both 02:30 on the wall.
    frames = {-0.5: 2, 2.5: 4, 3.5: 6, 24.5: 8, 25: 2}
    send_all(client, camera, [(midnight + h * hour, picture(n)) for h, n in frames.items()])
    counted(client, pen, 5)

    def periods(period, *span):
        return [
            (
                *((t.ToDatetime(UTC) - midnight) / hour for t in (p.start_time, p.end_time)),
                p.estimate.count,
            )
            for p in client.period_counts(pen, period, *span)
        ]

    assert periods("hour") == [(-1, 0, 2), (2, 3, 4), (3, 4, 6), (24, 25, 8), (25, 26, 2)]
    assert periods("day") == [(-24, 0, 2), (0, 25, 6), (25, 49, 2)]
    assert periods("day", midnight + 9 * hour, midnight + 25 * hour) == [(0, 25, 6)]
    assert periods("hour", midnight + 2.9 * hour, midnight + 3 * hour) == [(2, 3, 4)]
    assert next(client.period_counts(pen, "day")).models == [PIG]

    send_all(client, camera, [(midnight + h * hour, picture(8)) for h in (2.1, 2.2)])
    counted(client, pen, 7)
    assert (periods("hour")[1], periods("day")[1]) == ((2, 3, 8), (0, 25, 8))
    client.apply_farm(farm_message(farm, time_zone="Asia/Kolkata"))
    assert [start for start, _, _ in periods("hour")] == [-0.5, 1.5, 2.5, 3.5, 24.5]


def test_history_comes_in_pages_without_gaps_or_repeats(up, client):
    views = [{"pen": "pen", "zone": points(z), "floor": f} for z, f in ((LEFT, "a"), (RIGHT, "b"))]
    farm = new_farm(client, cameras={"cam": views})
    pen, key = (
        f"{farm}/pens/pen",
        [("authorization", f"Bearer {up.client_env['BARNCOUNT_API_KEY']}")],
    )
    send_all(client, f"{farm}/cameras/cam", [(ago(days=day), picture()) for day in (0, 2, 4)])
    counted(client, pen, 6)
    with grpc.insecure_channel(up.address) as channel:
        stub = AggregationServiceStub(channel)
        for method, request, length in (
            (stub.ListFrameCounts, pb.ListFrameCountsRequest(pen=pen), 6),
            (stub.ListPeriodCounts, pb.ListPeriodCountsRequest(pen=pen, period=pb.PERIOD_HOUR), 3),
            (stub.ListPeriodCounts, pb.ListPeriodCountsRequest(pen=pen, period=pb.PERIOD_DAY), 3),
        ):
            whole, paged, request.page_size = list(method(request, metadata=key).counts), [], 1
            for _ in range(length):
                page = method(request, metadata=key)
                paged += page.counts
                request.page_token = page.next_page_token
            assert (paged, request.page_token) == (whole, "")
            request.page_token = "forged"
            with pytest.raises(grpc.RpcError, match="INVALID_ARGUMENT"):
                method(request, metadata=key)


def test_a_watch_sends_the_state_and_then_only_the_changes(client):
    farm = new_farm(client, pens={"pen": {}, "idle": {}})
    watch = client.watch_inventory(farm)
    assert len(next(watch).pens) == 2
    client.send_frame(f"{farm}/cameras/cam", ago(), picture())
    assert [(pen.pen, pen.estimate.count) for pen in next(watch).pens] == [(f"{farm}/pens/pen", 8)]
    client.delete_pen(f"{farm}/pens/idle")
    assert next(watch) == pb.WatchInventoryResponse(removed_pens=[f"{farm}/pens/idle"])


def test_an_export_has_blank_rows_for_a_short_gap_and_none_for_decades(client):
    farm, today = new_farm(client), ago()
    moments = [datetime(1970, 1, 2, tzinfo=UTC), today - timedelta(days=2), today]
    send_all(client, f"{farm}/cameras/cam", [(moment, picture()) for moment in moments])
    counted(client, f"{farm}/pens/pen", 3)
    _, *rows = daily_csv(client, farm, None, None).splitlines()
    assert [row.split(b",")[3] for row in rows] == [b"8", b"8", b"", b"8"]
