import itertools
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from barncount.cameras.shot import Shot
from barncount.common.errors import SettingsError
from barncount.domain.times import DAY, MINUTE, now
from barncount.gateway import clock
from barncount.gateway.spool import Spool


def drain(spool, booted_at=None):
    spool.learn_time(booted_at or now() - clock.uptime())
    while spooled := spool.next():
        spool.remove(spooled.id)
        yield spooled


@settings(max_examples=4)
@given(st.integers(50, 200))
def test_a_full_spool_keeps_each_cameras_frames_evenly_spaced(tmp_path_factory, frames):
    folder = tmp_path_factory.mktemp("spool")
    with closing(Spool(folder, 40 * 24_096)) as spool:
        for number, camera in itertools.product(range(frames), "ab"):
            spool.add(camera, Shot(now(), bytes(20_000), fingerprint=number))
        sent = list(drain(spool))
    assert (len(sent), spool.thinned) == (40, 2 * frames - 40)
    assert [(each.shot.fingerprint, each.shot.backfill) for each in sent[:2]] == [
        (frames - 1, False)
    ] * 2
    for camera in "ab":
        kept = sorted(each.shot.fingerprint for each in sent if each.camera == camera)
        assert (
            max(later - earlier for earlier, later in itertools.pairwise([-1, *kept])) <= frames / 9
        )
    assert (folder / "spool.db").stat().st_size < 1.1 * 40 * 24_096


def test_a_frame_keeps_the_time_that_it_was_first_given(tmp_path):
    with closing(Spool(tmp_path, 10**6)) as spool:
        spool.add("a", Shot(moment := now(), b"frame"))
        spool.learn_time(now() - clock.uptime() + DAY)
        first = spool.next().shot.captured_at
        with pytest.raises(SettingsError, match="in use"):
            Spool(tmp_path, 10**6)
    assert first == pytest.approx(moment + DAY, abs=DAY / 1000, rel=0)
    with closing(Spool(tmp_path, 10**6)) as spool:
        assert [each.shot.captured_at for each in drain(spool)] == [first]


@pytest.mark.parametrize(("clock_error", "sent"), [(0, 1), (DAY, 0)])
def test_frames_of_an_unheard_boot_are_sent_only_if_the_clock_keeps_time(
    tmp_path, clock_error, sent
):
    with closing(Spool(tmp_path, 10**6, boot="earlier")) as spool:
        spool.add("a", Shot(now() - clock.uptime() - DAY, b"frame"))
    with closing(Spool(tmp_path, 10**6)) as spool:
        assert len(list(drain(spool, now() - clock.uptime() + clock_error))) == sent


def test_refused_frames_go_last_and_are_tried_ever_less_often(tmp_path, monkeypatch):
    moment, tries = clock.uptime(), []
    with closing(Spool(tmp_path, 10**6)) as spool:
        for _ in range(25):
            spool.add("a", Shot(now(), b"refused"))
        spool.learn_time(now() - clock.uptime())
        monkeypatch.setattr(clock, "uptime", lambda: moment)
        for minute in range(24 * 60):
            moment += MINUTE
            if minute == 11:  # The refused frames are due again.
                for _ in range(5):
                    spool.add("a", Shot(now(), b"good"))
            while spooled := spool.next():
                tries.append((minute, spooled.shot.image))
                (spool.remove if spooled.shot.image == b"good" else spool.postpone)(spooled.id)
    assert [image for minute, image in tries if minute == 11] == [b"good"] * 5 + [b"refused"]
    assert 25 * 3 <= len(tries) <= 25 * 9


@pytest.mark.parametrize("jump", [DAY, -DAY])
def test_a_jump_of_the_servers_clock_dates_frames_only_once_it_has_lasted(
    tmp_path, monkeypatch, jump
):
    booted_at, real = now() - clock.uptime(), clock.uptime

    def error(spool, by_server):
        spool.add("a", Shot(moment := now(), b"frame"))
        (sent,) = drain(spool, by_server)
        return round((sent.shot.captured_at - moment) / DAY)

    with closing(Spool(tmp_path, 10**6)) as spool:
        assert [error(spool, booted_at + each) for each in (0, jump, jump)] == [0, 0, 0]
        monkeypatch.setattr(clock, "uptime", lambda: real() + 61 * MINUTE)
        assert error(spool, booted_at + jump) == jump / DAY
