import pytest
from msgspec.structs import replace

from barncount.domain.frozen import FROZEN
from barncount.domain.times import FOREVER, MINUTE
from barncount.domain.views import ViewRevision
from barncount.inference.counting import count_picture
from barncount.inference.loading import load_ensemble
from barncount.server.outcomes import Method, count_frame
from barncount.server.store.frames import Frame
from barncount.server.store.objects import open_objects
from barncount.server.store.results import Job
from barncount.vision.picture import Picture, encode_jpeg
from tests import scenes
from tests.installations import LEFT, RIGHT


@pytest.fixture
def outcome_of(tmp_path):
    def outcome_of(pixels, species="pig", zones=(), still_for=0, repeated=False, **settings):
        def count(image, zones, scale):
            return count_picture(Picture.open(image), ensemble, zones, scale)

        ensemble, objects = load_ensemble(species), open_objects(str(tmp_path))
        record = replace(ensemble.lead, settings=replace(ensemble.lead.settings, **settings))
        frame = Frame(1, 1, still_for, 0, b"", 0, still_since=0, repeated=repeated)
        objects.put(frame.key, encode_jpeg(pixels))
        views = [
            ViewRevision(n, 1, n, 1, species, zone, "", None, None, 0, FOREVER)
            for n, zone in enumerate(zones)
        ]
        return count_frame(Job(frame, views), objects, Method([record]), count, None)

    return outcome_of


@pytest.mark.parametrize(
    ("pixels", "repeated", "expected"),
    [
        pytest.param(scenes.pen()[0], False, (None, FROZEN), id="pigs that never move"),
        pytest.param(scenes.floor(), False, (0, None), id="an empty pen"),
        pytest.param(scenes.floor(), True, (None, FROZEN), id="an empty pen without noise"),
    ],
)
def test_a_picture_that_has_been_still_for_minutes(outcome_of, pixels, repeated, expected):
    outcome = outcome_of(pixels, still_for=2 * MINUTE, repeated=repeated)
    assert (outcome.count, outcome.reason) == expected


@pytest.mark.parametrize(("species", "columns"), [("pig", 4), ("chicken", 8)])
def test_zones_share_the_count_before_rounding(outcome_of, species, columns):
    pixels = scenes.pen(species, columns, 2, (720, 384))[0]
    outcome = outcome_of(pixels, species, [LEFT, RIGHT])
    (left, right), whole = outcome.by_view.values(), outcome_of(pixels, species, [()]).by_view[0]
    assert left.fractional + right.fractional == pytest.approx(whole.fractional)
    assert (left.animals + right.animals, round(whole.fractional)) == (outcome.count,) * 2
    assert left.fractional == pytest.approx(columns, abs=1.5)


def test_crowded_pigs_hide_some_and_pigs_that_stand_apart_none(outcome_of, data):
    crowded = Picture.open(data / "pigs/pen-crowded/images/0001.jpg").reduced(1)
    whole = outcome_of(crowded, zones=[()], summed_from=0.05).by_view[0]
    left, right = outcome_of(crowded, zones=[LEFT, RIGHT], summed_from=0.05).by_view.values()
    assert 1 < whole.hidden < 3
    assert left.hidden + right.hidden == pytest.approx(whole.hidden)
    apart = outcome_of(scenes.pen()[0], zones=[()], summed_from=0.05)
    assert apart.by_view[0].hidden == pytest.approx(0, abs=0.01)
    assert outcome_of(crowded, zones=[()], summed_from=None).by_view[0].hidden is None
