import cv2
import pytest
from PIL import Image

from barncount.inference.result import Result
from barncount.local.scale_memory import ScaleMemory
from tests import scenes


def test_every_sixtieth_picture_is_searched_and_later_ones_take_its_scale():
    memory, given = ScaleMemory(), []

    def count(scale):
        given.append(scale)
        return Result(status="ok", model="pig:2", scale=scale or len(given))

    for _ in range(130):
        memory.job(count)()
    assert given == [None, *[1] * 59, None, *[1] * 15, *[61] * 44, None, *[61] * 9]


def test_a_search_that_fails_keeps_no_picture_waiting():
    memory = ScaleMemory()
    first, second = memory.job(lambda scale: 1 / 0), memory.job(lambda scale: scale)
    with pytest.raises(ZeroDivisionError):
        first()
    assert second() is None


def test_one_camera_is_followed_through_growth_an_empty_pen_and_a_new_batch(barncount, tmp_path):
    young, grown = scenes.pen("pig", 6, 4, (960, 576), 50)[0], scenes.pen()[0]
    for index, pixels in enumerate([young, young, grown, scenes.floor(), young]):
        Image.fromarray(cv2.resize(pixels, (960, 576))).save(tmp_path / f"{index}.png")
    rows = barncount.count(".", "--same-camera")
    assert [row["count"] for row in rows] == [24, 24, 6, 0, 24]
