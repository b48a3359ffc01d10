import logging
from urllib.parse import quote

import pytest

from barncount.cameras.address import AddressRule
from barncount.vision.picture import Picture, encode_jpeg
from tests import scenes
from tests.webcam import Webcam


@pytest.fixture
def webcam():
    with Webcam() as server:
        yield server


@pytest.mark.parametrize("path", ["open", "basic", "digest?channel=1", "redirect?/digest"])
def test_it_logs_in_and_logs_nothing_of_it(webcam, pull, path, caplog):
    caplog.set_level(logging.DEBUG)
    shots = pull(webcam.url(path), shots=2)
    assert [Picture.open(shot.image).size for shot in shots] == [(640, 384)] * 2
    assert shots[0].fingerprint != shots[1].fingerprint
    assert path not in caplog.text


def test_a_frozen_picture_looks_the_same_under_its_ticking_clock(webcam, pull):
    first, second = pull(webcam.url("frozen"), shots=2)
    assert first.image != second.image
    assert first.fingerprint == second.fingerprint


@pytest.mark.parametrize(
    ("path", "fault"),
    [
        ("basic", "refuses the user name or password"),
        ("digest", "refuses the user name or password"),
        ("page", "not a picture"),
        ("endless", "over 32 MB"),
        ("redirect", "too often"),
    ],
)
def test_a_fault_is_named_and_quotes_nothing(webcam, pull, path, fault):
    found = pull(webcam.url(path, password="hunter2"))
    assert fault in found
    assert not any(secret in found for secret in ("hunter2", "private"))


def test_loopback_is_not_contacted_by_default(webcam, pull):
    assert "not allowed" in pull(webcam.url("open"), rule=AddressRule())
    assert webcam.requests == []


def test_a_redirect_is_held_to_the_rule(webcam, pull):
    with Webcam("127.0.0.2") as forbidden:
        assert "not allowed" in pull(webcam.url(f"redirect?{quote(forbidden.url('open'), '')}"))
        assert forbidden.requests == []


def test_https_checks_the_certificate_against_the_name(pull, certificate, trust):
    with Webcam(tls=certificate) as webcam:
        by_address = webcam.url("basic").replace("http", "https")
        by_name = by_address.replace("127.0.0.1", "localhost")
        assert "not trusted" in pull(by_name)
        trust()
        assert len(pull(by_name)[0].image) > 1000
        assert "not trusted" in pull(by_address)


def test_a_pinned_certificate_is_the_only_one_trusted(pull, certificate, pin, trust):
    with Webcam(tls=certificate) as webcam:
        url = webcam.url("basic").replace("http", "https")
        assert pull(url).endswith(f"end the url with {pin}")
        trust()
        by_name = url.replace("127.0.0.1", "localhost")
        assert pull(f"{by_name}#sha256={'AB:' * 31}AB").endswith(f"pinned one; it now has {pin}")
        assert webcam.requests == []
        assert Picture.open(pull(url + pin)[0].image).size == (640, 384)
        assert "64 hexadecimal" in pull(url + pin[:-1])


@pytest.mark.parametrize(
    "habits", ["lengths", "", "misnamed", "late", "unended", "lengths,unended"]
)
def test_an_mjpeg_stream_gives_a_new_frame_each_time(webcam, pull, habits):
    first, second = pull(webcam.url(f"mjpeg?{habits}"), shots=2)
    jpeg = encode_jpeg(scenes.pen(seed=0)[0])
    assert first.image == (jpeg[:-2] if "unended" in habits else jpeg)
    assert first.fingerprint != second.fingerprint
