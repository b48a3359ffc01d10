import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from barncount.common.errors import ServiceError
from barncount.domain.carrying import carry_views
from barncount.domain.farm import View
from barncount.domain.sight import Sight
from barncount.domain.times import HOUR, SECOND
from barncount.vision.alignment import Glimpse, Motion
from barncount.vision.picture import Picture
from barncount.vision.zones import Zone
from tests import scenes

PEN = scenes.pen()[0]
MIDDLE = ((0.3, 0.3), (0.7, 0.3), (0.7, 0.7), (0.3, 0.7))


class Camera:
    def __init__(self):
        self.sight, self.references, self.time = Sight(1), {}, 0

    def shows(self, pictures, animals=6, every=10 * SECOND):
        """Returns whether it was moved after each."""
        moved = []
        for pixels in pictures:
            self.time += every
            if self.sight.is_due(self.time):
                seen = Glimpse.of(Picture.from_pixels(pixels))
                self.sight = self.sight.after(self.time, seen, animals, self.references)
            moved.append(self.sight.is_moved)
        return moved


def pixels_of(paths):
    return [Picture.open(path).reduced(1) for path in paths]


@pytest.fixture(scope="module")
def crowded(data):
    """Every twentieth frame of one camera, which turns to infrared half way."""
    paths = sorted(data.glob("pigs/pen-crowded/images/*"))
    return pixels_of([path for path in paths if int(path.stem) < 1120][::20])


def test_animals_and_infrared_are_no_move(crowded, data):
    camera = Camera()
    assert not any(camera.shows([*crowded, *crowded[:3]], every=HOUR // 2))
    assert set(camera.references) == {True, False}
    assert not any(
        Camera().shows(pixels_of(sorted(data.glob("sequences/sows*/*"))[::4]), every=HOUR)
    )


@pytest.mark.parametrize("frames", [slice(0, 4), slice(-4, None)], ids=["day", "infrared"])
@pytest.mark.parametrize(
    "knock", [{"right": 0.04}, {"down": -0.2}, {"degrees": 6}, {"degrees": 90}, {"zoom": 1.2}]
)
def test_a_knock_is_noticed_within_a_minute_and_ends_when_put_back(crowded, frames, knock):
    camera, (*before, last) = Camera(), crowded[frames]
    camera.shows(before)
    assert camera.shows([scenes.knocked(last, **knock)] * 6)[-1]
    assert not camera.shows([last])[0]


def test_frames_that_a_later_batch_overtook_are_checked_too(crowded):
    camera, knocked = Camera(), scenes.knocked(crowded[3], right=0.1)
    camera.shows(crowded[:3])
    camera.time = 90 * SECOND
    assert camera.shows([knocked]) == [False]
    camera.time = 30 * SECOND
    assert camera.shows([crowded[3], knocked, knocked]) == [False, True, True]
    assert [camera.sight.withholds(n * SECOND) for n in (40, 50, 60)] == [False, True, True]


def test_a_wall_is_a_move_and_someone_who_passes_is_not(crowded):
    camera, wall = (
        Camera(),
        scenes.floor((640, 360)).mean(axis=2, keepdims=True).repeat(3, axis=2).astype(np.uint8),
    )
    camera.shows(crowded[:4])
    assert not any(camera.shows([wall, wall], animals=0) + camera.shows(crowded[:3]))
    assert camera.shows([wall] * 6, animals=0)[-1]
    assert camera.sight.motion is None


def partly_covered(pixels, side):
    """By something too near to be sharp."""
    pixels = np.rot90(pixels, side).copy()
    part = pixels[:, : pixels.shape[1] * 2 // 5]
    part[:] = cv2.resize(part[::60, ::60][::-1], part.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    return np.ascontiguousarray(np.rot90(pixels, -side))


@pytest.mark.parametrize("side", range(4))
def test_a_partly_covered_lens_is_noticed_until_it_is_clear(crowded, side):
    camera, covered = Camera(), partly_covered(crowded[3], side)
    camera.shows(crowded[:4], animals=30)
    assert camera.shows([covered] * 6, animals=20)[-1]
    assert "part of its usual view is hidden" in camera.sight.reason
    assert all(camera.shows([covered] * 3, animals=28))  # Some have walked out from behind it.
    assert not camera.shows([crowded[3]], animals=28)[0]


@pytest.mark.parametrize("side", range(4))
@pytest.mark.parametrize("order", [1, -1], ids=["dusk", "dawn"])
def test_a_cover_lasts_into_a_new_light_and_ends_with_the_count_back(crowded, side, order):
    camera, frames = Camera(), crowded[::order]
    camera.shows(frames[:4], animals=30)
    assert camera.shows([partly_covered(frames[3], side)] * 6, animals=20)[-1]
    assert all(camera.shows([partly_covered(frames[-1], side)] * 3, animals=20))
    assert not camera.shows([frames[-1]], animals=30)[0]


@pytest.mark.parametrize("passing", ["wall", "dip"])
def test_a_changed_side_does_not_keep_a_camera_moved_after_a_passing_fault(crowded, passing):
    camera, changed = Camera(), partly_covered(crowded[3], 0)
    camera.shows(crowded[:4], animals=30)
    camera.shows([changed] * 3, animals=30)
    picture, animals = (changed, 24) if passing == "dip" else (changed[::-1, ::-1] // 2, 0)
    assert camera.shows([picture] * 6, animals)[-1]
    assert not camera.shows([changed], animals=30)[0]


def test_neither_a_fall_in_the_count_nor_a_changed_side_is_a_cover_alone(crowded):
    for picture, animals in ((crowded[3], 15), (partly_covered(crowded[3], 0), 29)):
        camera = Camera()
        camera.shows(crowded[:4], animals=30)
        assert not any(camera.shows([picture] * 6, animals))


def test_a_camera_that_sags_for_hours_is_noticed():
    moved = Camera().shows([scenes.knocked(PEN, down=0.008 * n) for n in range(7)], every=HOUR)
    assert moved == [False] * 5 + [True] * 2


@settings(max_examples=10)
@given(st.floats(0.04, 0.2), st.floats(-0.05, 0.05), st.floats(-20, 20), st.floats(0.9, 1.2))
def test_a_carried_zone_holds_the_same_floor(right, down, degrees, zoom):
    camera, knock = Camera(), (right, down, degrees, zoom)
    camera.shows([PEN] * 2 + [scenes.knocked(PEN, *knock)], every=HOUR)
    (view,) = carry_views((View("pen", MIDDLE),), camera.sight.motion, {MIDDLE}).views
    points = (np.mgrid[:640, :384].T.reshape(-1, 2) + 0.5) / (640, 384)
    before, after = (
        Zone("pen", zone).contains(points).reshape(384, 640) for zone in (MIDDLE, view.zone)
    )
    expected = scenes.knocked(before.astype(np.uint8), *knock) > 0
    assert (after & expected).sum() > 0.93 * (after | expected).sum()


def test_a_zone_that_leaves_the_picture_is_cut_or_refused_and_a_new_one_is_left_alone():
    def shifted(right):
        return Motion(np.array([[1, 0, right], [0, 1, 0], [0, 0, 1]]), right)

    views = (View("pen", MIDDLE),)
    cut = carry_views(views, shifted(0.4), {MIDDLE})
    assert set(cut.views[0].zone) == {(0.7, 0.3), (1, 0.3), (1, 0.7), (0.7, 0.7)}
    assert cut.warnings == ["25% of pen is now outside the picture."]
    with pytest.raises(ServiceError, match="out of the picture"):
        carry_views(views, shifted(0.8), {MIDDLE})
    assert carry_views(views, shifted(0.4), set()).views == views
    assert "draw the zone" in carry_views(views, None, {MIDDLE}).warnings[0]
