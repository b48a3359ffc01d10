from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from barncount.inference.drafts import camera_of, frame_name
from barncount.inference.marks import Density
from barncount.server.services.training.doubts import doubts
from barncount.server.store.results import Outcome
from barncount_training.datasets.dataset import Reading, read_dataset
from barncount_training.job.holdout import hold_out, latest_unseen
from tests import labels

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)


@given(st.text(st.sampled_from('a1 .%@:?"\\*豚'), min_size=1))
def test_a_frames_file_names_its_camera(camera):
    name = frame_name(camera, NOON)
    assert camera_of(Path(f"{name}.jpg")) == camera
    assert not name.startswith(".")
    assert not set(name) & set(':?"\\*')


def test_each_cameras_latest_frames_are_held_out(tmp_path):
    times = [frame_name("a", NOON + timedelta(days=day)) for day in range(40)]
    folders = {
        "train": dict.fromkeys(times, ()),
        "train/b": dict.fromkeys((f"frame{n}" for n in range(12)), ()),
        "c": dict.fromkeys("1234", ()),
        "train/d": {"early": ()},
        "val/d": {"stated": ()},
    }
    labels.labelme(tmp_path, folders)
    held = hold_out(read_dataset(tmp_path, "pig", Reading()), ["b", "d"])
    assert {camera: [e.path.stem for e in frames] for camera, frames in held.items()} == {
        "a": times[32:],
        "b": [f"frame{n}" for n in range(7, 12)],
        "c (200 x 100)": ["3", "4"],
        "d": ["stated"],
    }


def test_frames_that_the_serving_model_learnt_from_are_not_held_out():
    pictures = [Path(str(number)) for number in range(12)]
    held = latest_unseen("a", pictures, lambda _, picture: picture in pictures[8:11])
    assert held == [*pictures[4:8], pictures[11]]


def test_a_count_is_doubted_where_it_strays_from_its_neighbours():
    counts = [10] * 9 + [6] + [10] * 9 + [20] * 19
    found = doubts([Outcome("counted", count=count) for count in counts])
    assert {index: doubt for index, doubt in enumerate(found) if doubt} == {9: 0.4}


def test_a_flock_is_doubted_where_its_peaks_are_no_whole_birds():
    maps = [np.array([[one, 0, 0, 2 - one]]) for one in (1, 0.9, 0.5)]
    found = doubts([Outcome("counted", count=2, marks=Density(each).pack()) for each in maps])
    assert 0 == found[0] < found[1] < found[2]
