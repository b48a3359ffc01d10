import msgspec
import numpy as np
import pytest
from PIL import Image

from barncount.inference.record import Settings
from barncount.inference.repository import find_model
from barncount_training.datasets.example import Example
from barncount_training.evaluation.calibration import as_accurate, calibrate
from barncount_training.evaluation.conditions import conditions_of
from barncount_training.evaluation.metrics import (
    ap_figures,
    average_precision,
    count_figures,
    match_figures,
)
from barncount_training.evaluation.predictions import Prediction

A, B, ELSEWHERE = [0, 0, 10, 10], [20, 0, 30, 10], [50, 50, 60, 60]


def test_count_figures():
    figures = count_figures(counted=[9, 24, 1], labelled=[10, 20, 0])
    assert figures == pytest.approx(
        {"count_accuracy": 1 - 1.3 / 3, "mae": 2, "rmse": 6**0.5, "nae": 1.3 / 3, "bias": 4 / 3}
    )


def test_precision_recall_and_ap_over_overlaps():
    found, labelled = (
        np.array([[0, 0, 10, 7.2, 0.9], [*A, 0.8], [*ELSEWHERE, 0.7]]),
        np.array([A, B]),
    )
    figures = match_figures([found], [labelled])
    assert figures == pytest.approx({"precision": 1 / 3, "recall": 1 / 2, "f1": 0.4})
    # The first box passes five of the ten overlaps, and the second takes the others.
    figures = ap_figures([found], [labelled])
    assert figures == pytest.approx({"ap50": 51 / 101, "ap50_95": 0.75 * 51 / 101})


@pytest.mark.parametrize(
    ("colour", "boxes", "stated", "expected"),
    [
        ((60, 50, 40), [A, B], {}, ("dark", "slight", "low")),
        ((100, 100, 100), [A] * 10, {}, ("infrared", "heavy", "medium")),
        ((200, 150, 120), [A] * 25, {}, ("bright", "heavy", "high")),
        ((120, 100, 80), [], {"occlusion": "heavy"}, ("regular", "heavy", "low")),
    ],
)
def test_conditions(tmp_path, colour, boxes, stated, expected):
    Image.new("RGB", (99, 99), colour).save(tmp_path / "a.png")
    example = Example(tmp_path / "a.png", (99, 99), np.reshape(boxes, (-1, 4)), conditions=stated)
    assert tuple(conditions_of(example, "pig").values()) == expected


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        ([[*A, 0.9], [*B, 0.8]], 1),
        ([[*A, 0.9]], 51 / 101),
        ([[*A, 0.9], [*A, 0.8], [*B, 0.7]], (51 + 50 * 2 / 3) / 101),
        ([[*ELSEWHERE, 0.9], [*A, 0.8], [*B, 0.7]], 2 / 3),
        ([], 0),
    ],
)
def test_ap50(found, expected):
    assert average_precision([np.reshape(found, (-1, 5))], [np.array([A, B])]) == pytest.approx(
        expected
    )


def prediction(labelled, scores=(), birds=0):
    boxes = np.reshape([[*A, score] for score in scores], (-1, 5))
    return Prediction(
        Example(None, (99, 99), np.array([A] * labelled)), True, 0, None if birds else boxes, birds
    )


def pig_record(**settings):
    settings = Settings(1, 1, animal_size=64, **settings)
    return msgspec.structs.replace(find_model(None, "pig").record, settings=settings, parent=None)


def test_the_threshold_goes_between_the_true_and_the_false_boxes():
    made = [prediction(2, [0.9, 0.42, 0.28]), prediction(1, [0.45, 0.25])]
    assert 0.3 < calibrate([made], pig_record()).min_score < 0.4


def test_scores_are_added_up_where_no_threshold_counts_right():
    made = [prediction(2, [0.99, 0.5, 0.5]), prediction(2, [0.99, 0.35, 0.35, 0.35])]
    settings = calibrate([made], pig_record())
    assert [each.recounted(settings).count for each in made] == [2, 2]


@pytest.mark.parametrize("summed_from", [None, 0.1])
def test_pictures_that_say_little_leave_the_settings_as_they_were(summed_from):
    record = pig_record(summed_from=summed_from)
    assert calibrate([[prediction(1, [0.99])]], record) == record.settings


def test_two_crowded_pictures_move_the_gain_little():
    record = find_model(None, "chicken").record
    assert calibrate([[prediction(200, birds=160)] * 2], record).gain == 1.034


def test_the_gain_trusts_many_birds_more_than_few():
    record = find_model(None, "chicken").record
    few, many = (calibrate([[prediction(10, birds=8)] * n], record) for n in (1, 5000))
    assert 1 < few.gain < 1.01
    assert many.gain == pytest.approx(1.25, abs=0.01)
    assert msgspec.structs.replace(many, gain=record.settings.gain) == record.settings


@pytest.mark.parametrize(
    ("count_accuracy", "ap", "kept"), [(0.945, 0.9, True), (0.93, 0.95, False), (0.99, 0.88, False)]
)
def test_int8_is_kept_only_at_the_same_accuracy(count_accuracy, ap, kept):
    reference = {"pen": {"count_accuracy": 0.95, "ap50": 0.9}}
    assert as_accurate({"pen": {"count_accuracy": count_accuracy, "ap50": ap}}, reference) == kept
