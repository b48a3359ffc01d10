"""Which addresses a camera may have. Connections go to the very address that was checked."""

import re
import socket
from collections.abc import Sequence
from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import Self, TypeAlias
from urllib.parse import unquote, urljoin, urlsplit

from barncount.common.errors import CameraError

Address: TypeAlias = IPv4Address | IPv6Address
Network: TypeAlias = IPv4Network | IPv6Network

TIMEOUT_SECONDS = 10
MAX_REDIRECTS = 3
UNREACHABLE = "it can't be reached; check its host and port, and that it is switched on"
_MAX_LENGTH = 2000
_PORTS = {"rtsp": 554, "rtsps": 322, "http": 80, "https": 443}
_ESCAPE = "its url is malformed; write / ? # @ as %2F %3F %23 %40 in a password"
_NAT64 = ip_network("64:ff9b::/96")
_NEVER = [
    ip_network(network)
    for network in (
        *("0.0.0.0/8", "127.0.0.0/8", "::/96"),  # This machine.
        *("169.254.0.0/16", "fe80::/10"),  # Link-local.
        *("224.0.0.0/3", "ff00::/8"),  # Multicast and broadcast.
        # Clouds' metadata services that are not link-local.
        *("100.100.100.200", "168.63.129.16", "192.0.0.192", "fd00:ec2::/32", "fd20:ce::254"),
    )
]


@dataclass(frozen=True)
class CameraUrl:
    scheme: str
    host: str
    port: int
    target: str = field(repr=False)
    """The path and query, where some cameras take their password."""
    login: tuple[str, str] | None = field(repr=False)
    pin: str | None = None
    """The SHA-256 of the one certificate to trust, from a url that ends in `#sha256=...`."""

    @classmethod
    def parse(cls, url: str) -> Self:
        url, is_pinned, pin = url.partition("#sha256=")
        pin = pin.replace(":", "").lower()
        if is_pinned and not re.fullmatch("[0-9a-f]{64}", pin):
            raise CameraError("its url needs 64 hexadecimal digits after #sha256=")
        if url.partition("://")[0].strip().lower() not in _PORTS:
            raise CameraError("its url must start with rtsp://, rtsps://, http:// or https://")
        try:
            parts = urlsplit(url)
            scheme, host = parts.scheme, (parts.hostname or "").encode("idna")
        except ValueError:  # Its text would repeat a part of the password.
            host = b""
        # With a bare / or # in a password, its start would be taken for the host, and shown.
        if "#" in url or re.match(r"[^/]*//[^/?]*(/[^?]*@|\?.*@)", url):
            raise CameraError(_ESCAPE)
        if not host and re.search(r"[\[\]]", url.rpartition("@")[0]):
            raise CameraError("its url is malformed; write [ ] as %5B %5D in a password")
        if not host:
            raise CameraError("its url has no valid host, such as 192.0.2.10, before its path")
        try:
            port = parts.port
        except ValueError:
            fault = "its url's port, after the host and a colon, must be a number up to 65535"
            raise CameraError(_ESCAPE if "@" in parts.query else fault) from None
        if len(url) > _MAX_LENGTH or not url.isprintable() or " " in url:
            raise CameraError("its url is too long, or has a space; write that as %20")
        login = (unquote(parts.username), unquote(parts.password or "")) if parts.username else None
        target = parts.path + (f"?{parts.query}" if parts.query else "")
        return cls(scheme, host.decode(), port or _PORTS[scheme], target, login, pin or None)

    @property
    def authority(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.authority}"

    @property
    def secure(self) -> bool:
        return self.scheme.endswith("s")

    @property
    def refusal(self) -> str:
        """What to say when the camera lets no one in."""
        advice = "" if self.login else f"; give them like {self.scheme}://user:password@host"
        return f"it refuses the user name or password{advice}"

    def redirected(self, location: str) -> Self:
        """The login goes along only to the same host, and never from TLS to plain text."""
        try:
            new = self.parse(urljoin(self.origin + self.target, location))
        except (CameraError, ValueError):
            new = None
        if new is None or new.scheme[:4] != self.scheme[:4]:
            raise CameraError("it redirects to an address that is not a camera's")
        trusted = new.host == self.host and new.secure >= self.secure
        login = new.login or (self.login if trusted else None)
        return type(self)(new.scheme, new.host, new.port, new.target, login, self.pin)


@dataclass(frozen=True)
class AddressRule:
    """The narrowest network that holds an address decides, and `allowed` wins a tie."""

    allowed: Sequence[Network] = ()
    denied: Sequence[Network] = ()
    stores: Sequence[tuple[str, int]] = ()
    """Hosts and ports that are refused, whatever their network."""

    def permits(self, address: Address) -> bool:
        def narrowest(networks: Sequence[Network]) -> int:
            return max((each.prefixlen for each in networks if _plain(address) in each), default=-1)

        return narrowest(self.allowed) >= narrowest([*_NEVER, *self.denied])

    def check_unresolved(self, url: CameraUrl) -> None:
        """Refuse what needs no name server to be refused. A name is checked as it is used."""
        host = "127.0.0.1" if url.host.rstrip(".").split(".")[-1] == "localhost" else url.host
        try:
            self._addresses(host, url.port, socket.AI_NUMERICHOST)
        except socket.gaierror:
            return

    def resolve(self, url: CameraUrl) -> list[str]:
        try:
            return self._addresses(url.host, url.port, 0)
        except socket.gaierror:
            raise CameraError("its host name is unknown") from None

    def _addresses(self, host: str, port: int, flags: int) -> list[str]:
        permitted = [each for each in _look_up(host, flags) if self.permits(each)]
        if not permitted:
            raise CameraError(
                "its address is not allowed; the operator can add it to BARNCOUNT_ALLOWED_NETWORKS"
            )
        # Stores are looked up each time, as they move. If that fails, the url is refused too.
        stores = [a for name, at in self.stores if at == port for a in _look_up(name, flags)]
        if stores and {*map(_machine, stores)} & {*map(_machine, permitted)}:
            raise CameraError("its address is not allowed, as it is one of the server's own")
        return [str(each) for each in permitted]


def _look_up(host: str, flags: int) -> list[Address]:
    found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM, flags=flags)
    return [ip_address(entry[4][0]) for entry in found]


def _plain(address: Address) -> Address:
    """The IPv4 address that an IPv6 address stands for, if any."""
    if isinstance(address, IPv4Address):
        return address
    translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
    return address.ipv4_mapped or address.sixtofour or translated or address


def _machine(address: Address) -> Address | None:
    """None for every address of this machine, since a store here may listen on all of them."""
    address = _plain(address)
    family = socket.AF_INET if address.version == 4 else socket.AF_INET6
    try:
        with socket.socket(family, socket.SOCK_DGRAM) as probe:
            probe.bind((str(address), 0))
    except OSError:
        return address
    return None
