import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from barncount.common.errors import ZoneError
from barncount.vision.zones import Zone, count_by_zone, kept_apart, overlaps

# Twentieths put many points exactly on the zones' shared edges and corners.
twentieths = st.integers(1, 19).map(lambda n: n / 20)
points = st.tuples(twentieths, twentieths)


def test_a_zone_is_read_as_people_type_it():
    assert Zone.parse("pen 1=a = 0,0, 1,0, .5,1") == Zone("pen 1=a", ((0, 0), (1, 0), (0.5, 1)))
    assert len(Zone.parse("closed=0,0,1,0,1,1,0,0").corners) == 4


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("0,0,1,0,1,1", "NAME="),
        ("=0,0,1,0,1,1", "needs a name"),
        ("a=0,0,1,1", "3 to 200 corners"),
        ("a=0,0,1,0,1", "5 numbers"),
        ("a=0,0,1,0,1,one", "'one'"),
        ("a=0,0,640,0,640,360", "fractions"),
        ("a=0,0,1,0,nan,1", "fractions"),
        ("a=0,0,.5,.5,1,1", "no area"),
        ("a=0,0,1,1,1,0,0,.9", "crosses itself"),
    ],
)
def test_a_malformed_zone_is_refused_with_the_reason(text, reason):
    with pytest.raises(ZoneError, match=reason):
        Zone.parse(text)


@given(st.text("a=,.01-e ", max_size=30))
def test_any_text_is_a_zone_or_an_error(text):
    with contextlib.suppress(ZoneError):
        assert len(Zone.parse(text).corners) >= 3


def test_a_concave_zone():
    zone = Zone("l", [(0, 0), (1, 0), (1, 0.5), (0.5, 0.5), (0.5, 1), (0, 1)])
    inside = zone.contains(np.array([[0.2, 0.2], [0.8, 0.2], [0.2, 0.8], [0.8, 0.8]]))
    assert inside.tolist() == [True, True, True, False]


@given(points, st.lists(st.tuples(points, st.floats(0, 3)), max_size=40))
def test_zones_that_tile_a_picture_sum_to_its_count(hub, birds):
    corners = [(0, 0), (1, 0), (1, 1), (0, 1)]
    zones = [Zone(str(i), [corners[i - 1], corners[i], hub]) for i in range(4)]
    places = np.array([place for place, _ in birds]).reshape(-1, 2)
    amounts = np.array([amount for _, amount in birds])
    counts = count_by_zone(kept_apart(zones), places, amounts)
    assert list(overlaps(zones)) == []
    assert sum(counts.values()) == round(amounts.sum())
    for zone in zones:
        assert abs(counts[zone.name] - amounts[zone.contains(places)].sum()) <= 1


def strip(name, left, right):
    return Zone(name, [(left, 0), (right, 0), (right, 1), (left, 1)])


@given(st.lists(st.tuples(twentieths, twentieths), max_size=5), st.lists(points, max_size=40))
def test_overlapping_zones_count_each_animal_once_in_any_order(spans, pigs):
    zones = [strip(str(span), *span) for span in {tuple(sorted(s)) for s in spans if s[0] != s[1]}]
    zones.append(strip("all", 0, 1))
    places, amounts = np.array(pigs).reshape(-1, 2), np.ones(len(pigs))
    counts = count_by_zone(kept_apart(zones), places, amounts)
    assert sum(counts.values()) == len(pigs)
    assert counts == count_by_zone(kept_apart(zones[::-1]), places, amounts)


def test_the_smaller_zone_has_the_animals_of_an_overlap():
    zones = [strip("wide", 0, 0.7), strip("narrow", 0.5, 1)]
    places = np.array([[0.1, 0.5], [0.6, 0.5], [0.9, 0.5]])
    assert count_by_zone(kept_apart(zones), places, np.ones(3)) == {"wide": 1, "narrow": 2}
    assert [(loser.name, taker.name) for loser, taker in overlaps(zones)] == [("wide", "narrow")]
