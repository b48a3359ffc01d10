import numpy as np
import pytest

from barncount import Counter, Zone
from barncount.vision.boxes import match
from tests import scenes

SPECIES = ["pig", "chicken"]
BLIND = {
    "black": (np.zeros_like, "dark"),
    "white": (lambda p: np.full_like(p, 255), "white"),
    "grey": (lambda p: np.full_like(p, 128), "flat"),
    "noisy grey": (lambda p: scenes.with_noise(np.full_like(p, 128), 10), "flat"),
    "lights off": (scenes.lights_off, "dark"),
    "thin fog": (scenes.thinly_fogged, "fog"),
    "fog": (scenes.fogged, "fog"),
}


@pytest.mark.parametrize("size", [(640, 384), (701, 333), (421, 907), (1921, 1079)])
def test_boxes_land_on_the_animals_at_any_shape(counters, size):
    pixels, boxes = scenes.pen(size=size, length=max(size) // 7)
    result = counters["pig"].count(pixels)
    assert (result.width, result.height, result.count) == (*size, 6)
    assert match(result.boxes, boxes, min_iou=0.65).all()


def test_a_density_map_sums_to_the_count(counters):
    result = counters["chicken"].count(scenes.pen("chicken", 8, 5)[0])
    assert result.count == round(result.density.sum()) == pytest.approx(40, abs=4)
    assert result.boxes is None


def hundreds(species, length):
    size = 320 * length // 30, 216 * length // 30
    return np.tile(scenes.pen(species, 6, 4, size, length=length)[0], (5, 6, 1))


@pytest.mark.parametrize(("species", "length"), [("pig", 30), ("chicken", 26), ("chicken", 34)])
def test_hundreds_of_small_animals_are_counted(counters, species, length):
    assert counters[species].count(hundreds(species, length)).count == pytest.approx(720, rel=0.1)


def test_birds_at_the_smallest_size_that_the_search_accepts_lie_in_the_range(counters):
    """The starter counts a fifth too many of these, and is unsure of them."""
    result = counters["chicken"].count(hundreds("chicken", 30))
    assert result.low <= 720 <= result.high


@pytest.mark.parametrize("species", SPECIES)
@pytest.mark.parametrize("name", BLIND)
def test_a_picture_that_shows_nothing_has_no_count(counters, species, name):
    spoil, cause = BLIND[name]
    result = counters[species].count(spoil(scenes.pen(species)[0]))
    assert (result.status, result.count) == ("unusable", None)
    assert cause in result.reason


@pytest.mark.parametrize("species", SPECIES)
def test_an_empty_floor_counts_zero(counters, species):
    result = counters[species].count(scenes.with_clock(scenes.floor()))
    assert (result.status, result.count) == ("ok", 0)


def test_a_dim_infrared_picture_is_counted(counters):
    assert counters["pig"].count(scenes.dim_infrared(scenes.pen()[0])).count == 6


def test_a_small_pen_in_a_masked_picture_is_counted(counters):
    masked = np.pad(scenes.pen()[0], ((400, 400), (700, 700), (0, 0)))
    assert counters["pig"].count(masked).count == 6


@pytest.mark.parametrize("species", SPECIES)
def test_zones_share_the_count(species):
    zones = [Zone.parse("left=0,0,.33,0,.33,1,0,1"), Zone.parse("right=.33,0,1,0,1,1,.33,1")]
    result = Counter(species, zones=zones).count(scenes.pen(species)[0])
    assert result.zones == {"left": 2, "right": result.count - 2}


def test_pixels_of_another_kind_are_an_error(counters):
    result = counters["pig"].count(np.zeros((50, 50), np.float32))
    assert result.status == "error"
    assert "uint8 RGB" in result.reason
