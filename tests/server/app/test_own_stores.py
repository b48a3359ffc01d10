"""No camera or webhook reaches the installation's stores. Nothing here opens a connection."""

import pytest

from barncount.cameras.address import CameraUrl
from barncount.common.errors import CameraError
from barncount.server.app.assembly.parts import Backends
from barncount.server.app.settings import Settings
from tests.installations import encryption_key


@pytest.fixture
def rule(monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://203.0.113.3")
    settings = Settings(
        database_url="postgresql://me:a/b#c@203.0.113.1/barn?host=203.0.113.9:6432",
        redis_url="rediss://:secret@localhost",
        triton_address="203.0.113.2:8001,[2001:db8::2]:8001",
        encryption_key=encryption_key(),
        allowed_networks="203.0.113.0/24,127.0.0.0/8,2001:db8::/32",
    )
    return Backends(settings, None, None, None).vault_and_rule()[1]


@pytest.mark.parametrize(
    "place",
    [
        *(
            "203.0.113.1:5432",
            "203.0.113.9:6432",
            "203.0.113.2:8001",
            "[2001:db8::2]:8001",
            "203.0.113.3",
        ),
        *("127.0.0.1:6379", "127.0.0.2:6379", "[::ffff:203.0.113.1]:5432"),
    ],
)
def test_a_store_is_refused_even_in_an_allowed_network(rule, place):
    with pytest.raises(CameraError, match="the server's own"):
        rule.resolve(CameraUrl.parse(f"http://{place}/"))


@pytest.mark.parametrize("place", ["203.0.113.1:80", "203.0.113.4:5432", "127.0.0.1:8001"])
def test_other_ports_and_other_hosts_stay_open(rule, place):
    assert rule.resolve(CameraUrl.parse(f"http://{place}/")) == [place.partition(":")[0]]
