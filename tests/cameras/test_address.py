"""The rule as a function. Nothing here opens a connection."""

from ipaddress import ip_address, ip_network

import pytest

from barncount.cameras.address import AddressRule, CameraUrl
from barncount.common.errors import CameraError

NEVER = [
    *("127.0.0.1", "127.9.9.9", "0.0.0.0", "169.254.0.7", "224.0.0.1", "255.255.255.255"),
    *("::", "::1", "fe80::1", "ff02::1", "::ffff:127.0.0.1", "64:ff9b::7f00:1", "2002:7f00:1::"),
]


@pytest.mark.parametrize("address", NEVER)
def test_this_machine_and_its_link_are_refused(address):
    assert not AddressRule().permits(ip_address(address))


def test_the_operator_denies_ranges_and_allows_exceptions():
    rule = AddressRule(
        [ip_network("192.0.2.7"), ip_network("127.0.0.1")], [ip_network("192.0.2.0/24")]
    )
    permitted = ["192.0.2.7", "127.0.0.1", "198.51.100.1", "2001:db8::1"]
    assert all(rule.permits(ip_address(address)) for address in permitted)
    assert not any(
        rule.permits(ip_address(a)) for a in ("192.0.2.8", "::ffff:192.0.2.8", "127.0.0.2")
    )


@pytest.mark.parametrize(
    "host", ["127.1", "2130706433", "0x7f.1", "[::1]", "LOCALHOST.", "a.localhost"]
)
def test_other_spellings_of_loopback_are_refused(host):
    with pytest.raises(CameraError, match="not allowed"):
        AddressRule().check_unresolved(CameraUrl.parse(f"http://{host}/"))


def test_a_name_is_judged_by_what_it_resolves_to():
    with pytest.raises(CameraError, match="not allowed"):
        AddressRule().resolve(CameraUrl.parse("rtsp://localhost/"))


@pytest.mark.parametrize(
    "url",
    [
        "file:///hunter2",
        "cam.test/hunter2",
        "rtsp://",
        "rtsp://me:hunter2/x@cam.test/",
        "rtsp://hunter2:12/x@cam.test/",
        "rtsp://me:hunter2#x@cam.test/",
        "rtsp://me:hunter2@cam.test/a\r\nb",
        "rtsp://me:[hunter2]@cam.test:99999/",
    ],
)
def test_a_malformed_url_is_refused_without_being_quoted(url):
    with pytest.raises(CameraError) as caught:
        CameraUrl.parse(url)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("rtsp://me:secret@cam.test:55x4/", "port"),
        ("rtsp://me:secret@cam.test:99999/", "port"),
        ("rtsp://me:secret@/stream", "no valid host"),
        ("rtsp://me:sec?ret@cam.test/stream", "in a password"),
        ("rtsp://me:sec[ret@cam.test/stream", "in a password"),
        ("rtsp:/cam.test", "must start with"),
    ],
)
def test_a_malformed_url_is_refused_for_its_real_cause(url, cause):
    with pytest.raises(CameraError, match=cause):
        CameraUrl.parse(url)


def test_only_the_origin_is_ever_shown():
    url = CameraUrl.parse("RTSP://me:hunter@2@Cam.test/live?password=hunter2")
    assert (url.origin, url.login) == ("rtsp://cam.test:554", ("me", "hunter@2"))
    assert "hunter" not in repr(url)


def test_a_redirect_takes_the_login_only_where_it_is_safe():
    url = CameraUrl.parse("https://me:pw@cam.test/a/b")
    assert url.redirected("c") == CameraUrl.parse("https://me:pw@cam.test/a/c")
    assert url.redirected("https://other.test/").login is None
    assert url.redirected("http://cam.test/").login is None
    with pytest.raises(CameraError, match="not a camera"):
        url.redirected("file:///x")


@pytest.mark.parametrize(
    ("address", "is_permitted"),
    [("192.0.2.1", True), ("192.0.2.200", False), ("192.0.2.201", True), ("169.254.0.7", False)],
)
def test_the_narrowest_network_decides(address, is_permitted):
    allowed = [ip_network(each) for each in ("0.0.0.0/0", "192.0.2.0/24", "192.0.2.201")]
    rule = AddressRule(allowed, [ip_network("192.0.2.128/25")])
    assert rule.permits(ip_address(address)) == is_permitted
