import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from barncount.domain.estimate import Count, Estimate, book_is_ruled_out, estimate_day
from barncount.domain.estimate import estimate_pen as estimate_counts
from barncount.domain.inventory import take_inventory
from barncount.domain.times import DAY, FOREVER, HOUR, MINUTE, SECOND
from barncount.domain.views import ViewRevision

WINDOW = 5 * MINUTE
counts = st.lists(st.integers(0, 400), min_size=1, max_size=40)


def view(number, floor="", area=None, pen_area=None, since=0, until=FOREVER, revision=1):
    return ViewRevision(number, number, 1, revision, "pig", (), floor, area, pen_area, since, until)


def estimate_pen(seen):
    return estimate_counts({view: [*map(Count, animals)] for view, animals in seen.items()})


class Seen:
    def __init__(self, *runs):
        """Each run is a view, the first and last minute in which it saw them, and the animals."""
        self.rows = [
            (view.id, moment, Count(animals))
            for view, first, last, animals in runs
            for moment in range(first * MINUTE, last * MINUTE + 1, 10 * SECOND)
        ]

    def newest(self, until, views=None):
        rows = [row for row in self.rows if views is None or row[0] in [v.id for v in views]]
        return max((moment for _, moment, _ in rows if moment <= until), default=None)

    def between(self, after, until):
        return [row for row in self.rows if after < row[1] <= until]

    def inventory(self, views, minute):
        found = take_inventory(self, views, WINDOW, minute * MINUTE)
        return found.state, found.estimate and found.estimate.count


@given(counts)
def test_an_estimate_is_a_count_within_its_spread_in_any_order(seen):
    estimate = estimate_pen({view(1): seen})
    assert min(seen) <= estimate.low <= estimate.count <= estimate.high <= max(seen)
    assert estimate.count in seen
    assert estimate.frames == len(seen)
    assert estimate_pen({view(1): random.Random(0).sample(seen, len(seen))}) == estimate


@given(counts, counts)
def test_one_floor_gives_its_largest_view_and_two_floors_add_up(first, second):
    alone = [estimate_pen({view(1): seen}).count for seen in (first, second)]
    assert estimate_pen({view(1, "a"): first, view(2, "a"): second}).count == max(alone)
    assert estimate_pen({view(1, "a"): first, view(2, "b"): second}).count == sum(alone)


@given(st.lists(st.tuples(*[st.integers(0, 40)] * 3).map(sorted), min_size=1, max_size=20))
def test_the_frames_ranges_only_widen_the_spread(frames):
    narrow = estimate_pen({view(1): [animals for _, animals, _ in frames]})
    wide = estimate_counts({view(1): [Count(animals, low, high) for low, animals, high in frames]})
    assert wide.low <= narrow.low <= wide.count == narrow.count <= narrow.high <= wide.high
    assert wide.low <= max(f[0] for f in frames)
    assert wide.high >= min(f[2] for f in frames)


@given(counts, st.floats(0, 40))
def test_hidden_pigs_are_added_but_never_beyond_what_some_frame_showed(seen, hidden):
    plain = estimate_pen({view(1): seen})
    herd = estimate_counts({view(1): [Count(animals, hidden=hidden) for animals in seen]})
    assert min(plain.count + int(hidden), plain.high) <= herd.count <= max(seen)
    assert herd.low <= herd.count <= herd.high


def test_hidden_animals_and_a_false_box_do_not_move_it():
    assert estimate_pen({view(1): [31, 24, 31, 29, 31, 45, 31, 28, 30, 31]}).count == 31


def test_a_floor_without_frames_gives_no_estimate_unless_another_view_has_it():
    assert estimate_pen({view(1, "a"): [9], view(2, "b"): []}) is None
    assert estimate_pen({view(1, "a"): [9], view(2, "a"): []}).count == 9


def test_a_house_is_extrapolated_and_its_views_disagreement_widens_the_spread():
    west, east = view(1, "west", 10, 1000), view(2, "east", 10, 1000)
    alike, apart = (estimate_pen({west: [150 - n], east: [150 + n]}) for n in (0, 50))
    assert (alike.count, apart.count, apart.extrapolated) == (15_000, 15_000, True)
    assert apart.low < alike.low < 15_000 < alike.high < apart.high
    assert estimate_pen({view(1, "", 10, 10): [150]}) == Estimate(150, 150, 150, 1, False)


def house(cameras, span=0, birds=(120, 180)):
    seen = {view(n, str(n), 10, 1000): [Count(birds[n % 2])] for n in range(cameras)}
    return estimate_counts(seen, span)


def test_a_houses_range_narrows_with_cameras_and_with_time_but_time_alone_never_closes_it():
    widths = [each.high - each.low for each in (house(2), house(6), house(6, HOUR), house(24))]
    assert widths == sorted(set(widths), reverse=True)
    assert house(6, 365 * DAY).high > 1.2 * 15_000


@pytest.mark.parametrize("cameras", [2, 6, 20])
def test_a_houses_range_holds_the_truth_nine_times_in_ten_on_a_floor_as_uneven_as_usual(cameras):
    draw, held = random.Random(0), []
    for _ in range(1000):
        floor = [draw.gammavariate(10, 15) for _ in range(100)]
        seen = {view(n, str(n), 10, 1000): [floor[n]] for n in range(cameras)}
        held.append(not estimate_pen(seen).rules_out(sum(floor)))
    assert 870 <= sum(held) <= 960


def test_birds_that_walk_through_a_houses_view_count_by_their_mean():
    assert estimate_pen({view(1, "", 10, 1000): [100, 100, 160, 160]}).count == 13_000


@pytest.mark.parametrize(
    ("booked", "factor", "holds"),
    [
        (29_000, 1, False),
        (29_900, 1, None),
        (31_000, 1, True),
        (17_000, 1, True),
        (15_000, 1.5, False),  # The cameras hang over the feeders, and a hand count has shown that.
        (11_000, 1.5, True),
        (25_000, 0.3, False),  # The model missed most of them as chicks, but they have grown.
    ],
)
def test_a_houses_book_is_checked_against_its_range(booked, factor, holds):
    parts = [Estimate(23_000, 18_000, 30_000, 9, True)] * 3
    assert book_is_ruled_out(parts, [booked], booked, factor) is holds


def test_bare_views_do_not_prove_that_a_house_is_empty():
    bare, one = house(2, birds=(0, 0)), house(2, birds=(0.5, 0.5))
    assert (bare.count, bare.low, bare.high) == (0, 0, one.high)


THIRDS = [view(n, floor, 10, 1000) for n, floor in enumerate(("west", "middle", "east"), 1)]


def test_a_house_does_without_a_camera_that_was_never_online_and_names_its_floor():
    seen = Seen((THIRDS[0], 1, 9, 140), (THIRDS[1], 1, 9, 180))
    found = take_inventory(seen, THIRDS, WINDOW, 9 * MINUTE)
    assert (found.state, found.estimate.count, found.missing) == ("fresh", 16_000, ("east",))
    assert found.reason == "estimated without floor east; rough, as it is from only 2 places"


@pytest.mark.parametrize(
    ("places", "area", "rough"), [(1, 10, True), (3, 10, False), (2, 300, False)]
)
def test_an_estimate_from_one_or_two_small_places_is_called_rough(places, area, rough):
    views = [view(n, str(n), area, 1000) for n in range(1, places + 1)]
    found = take_inventory(Seen(*((v, 1, 9, 140) for v in views)), views, WINDOW, 9 * MINUTE)
    assert (found.is_rough, found.reason) == (rough, "rough, as it is from only 1 place" * rough)


def test_a_house_that_has_lost_most_cameras_names_them_all():
    seen = Seen((THIRDS[0], 1, 60, 140), (THIRDS[1], 1, 9, 180))
    found = take_inventory(seen, THIRDS, WINDOW, 60 * MINUTE)
    assert found.reason.startswith("no recent usable frame of floors east, middle")


def test_a_house_needs_half_of_the_floor_that_is_usually_in_view():
    west, middle, _ = THIRDS
    assert Seen((west, 1, 9, 140)).inventory(THIRDS, 9) == ("unknown", None)
    assert Seen((west, 1, 60, 140), (middle, 1, 9, 180)).inventory(THIRDS, 60) == ("stale", 16_000)
    assert Seen((west, 1, 9, 140)).inventory([west, middle], 9) == ("fresh", 14_000)


def test_a_house_that_is_all_in_view_is_extrapolated_only_while_a_camera_is_down():
    west, east = view(1, "west", 10, 20), view(2, "east", 10, 20)
    assert estimate_pen({west: [100], east: [140]}) == Estimate(240, 240, 240, 2)
    assert estimate_pen({west: [100], east: []}).count == 200


def test_fractions_are_added_and_extrapolated_before_they_are_rounded():
    assert estimate_pen({view(n, str(n)): [10.4] for n in range(5)}).count == 52
    assert estimate_pen({view(1, "", 10, 1000): [10.4]}).count == 1040


@given(counts, counts, st.floats(0.5, 40), st.floats(0.5, 40))
def test_an_extrapolated_count_lies_in_its_spread(first, second, one, other):
    estimate = estimate_pen({view(1, "a", one, 900): first, view(2, "b", other, 900): second})
    assert estimate.low <= estimate.count <= estimate.high


def test_an_hour_with_a_burst_of_frames_does_not_decide_the_day():
    hours = [Estimate(31, 30, 32, 6)] * 2 + [Estimate(12, 10, 14, 3600)]
    assert estimate_day(hours) == Estimate(31, 10, 32, 3612)


def test_it_follows_five_pigs_leaving_within_one_window():
    only = view(1)
    assert Seen((only, 1, 20, 31), (only, 21, 21, 26)).inventory([only], 21) == ("fresh", 31)
    assert Seen((only, 1, 20, 31), (only, 21, 25, 26)).inventory([only], 25) == ("fresh", 26)


A, B = view(1, "a"), view(2, "b")
LATER_B = view(2, "b", since=30 * MINUTE)
ENDED_B = view(2, "b", until=30 * MINUTE)
OLD, NEW = view(1, until=30 * MINUTE), view(3, since=30 * MINUTE, revision=2)
SUCCESSOR = view(4, since=30 * MINUTE)


@pytest.mark.parametrize(
    ("views", "runs", "minute", "expected"),
    [
        pytest.param([A], [], 5, ("unknown", None), id="no frames"),
        pytest.param([A], [(A, 1, 9, 0)], 9, ("fresh", 0), id="an empty pen"),
        pytest.param([A], [(A, 1, 9, 7)], 20, ("stale", 7), id="old by the server's clock"),
        pytest.param([A, B], [(A, 1, 9, 7)], 9, ("unknown", None), id="a floor never seen"),
        pytest.param([A, B], [(A, 1, 9, 7), (B, 1, 8, 5)], 9, ("fresh", 12), id="both floors"),
        pytest.param([A, B], [(A, 1, 15, 7), (B, 1, 9, 5)], 15, ("stale", 12), id="a floor down"),
        pytest.param(
            [A, B], [(A, 1, 5, 7), (B, 20, 25, 5)], 25, ("unknown", None), id="never together"
        ),
        pytest.param([A, LATER_B], [(A, 1, 29, 7)], 30, ("stale", 7), id="a floor just added"),
        pytest.param([A, LATER_B], [(A, 1, 33, 7)], 33, ("stale", 7), id="a new floor is silent"),
        pytest.param(
            [A, LATER_B], [(A, 1, 29, 7), (LATER_B, 1, 29, 5)], 30, ("fresh", 12), id="backfill"
        ),
        pytest.param(
            [A, ENDED_B], [(A, 1, 31, 7), (ENDED_B, 1, 29, 5)], 31, ("fresh", 7), id="a floor gone"
        ),
        pytest.param([OLD, NEW], [(OLD, 1, 29, 7), (NEW, 30, 30, 4)], 30, ("fresh", 4), id="edit"),
        pytest.param([OLD, SUCCESSOR], [(SUCCESSOR, 25, 29, 4)], 30, ("fresh", 4), id="new camera"),
        pytest.param([OLD], [(OLD, 1, 29, 7)], 31, ("unknown", None), id="no camera left"),
    ],
)
def test_states(views, runs, minute, expected):
    assert Seen(*runs).inventory(views, minute) == expected
