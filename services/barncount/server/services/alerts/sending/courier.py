"""Send to a destination from a process of its own.

Apprise and paho open their own sockets, and would wait for a slow answer or read an endless one
for ever. In that process every connection is checked against the address rule as it is made, and
time and memory have a limit.
"""

import json
import logging
import os
import pickle
import re
import resource
import smtplib
import socket
import ssl
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Any

from paho.mqtt import MQTTException, publish

from barncount.cameras.address import AddressRule, CameraUrl
from barncount.cameras.tls import tls_context
from barncount.common.errors import CameraError
from barncount.server.services.alerts.sending.channels import MAIL, Broker, Notifier, open_channel
from barncount.server.services.alerts.sending.wording import Event, compose, publication

_SECONDS, _BYTES = 25, 128 << 20
_MAIL_BYTES, _PUSH_BYTES = 30_000, 1000  # Pushover takes no more.
# No proxy, which would connect on our behalf, and none of the installation's secrets.
_INHERITED = ("PYTHONPATH", "LD_LIBRARY_PATH", "SSL_CERT_FILE", "SSL_CERT_DIR")
_UNREACHABLE = "it can't be reached, or doesn't answer in time"
_WRONG_LOGIN = "it refuses the user name or password"
_CAUSES: dict[type[BaseException], str] = {
    ssl.SSLCertVerificationError: "its certificate is not trusted",
    ssl.SSLError: "it doesn't speak TLS on that port",
    socket.gaierror: "its host name is unknown",
    smtplib.SMTPAuthenticationError: _WRONG_LOGIN,
    smtplib.SMTPRecipientsRefused: "the mail server refuses that address",
    smtplib.SMTPSenderRefused: "the mail server refuses the sender, or wants a password",
    smtplib.SMTPNotSupportedError: "the mail server offers no STARTTLS, or no log-in",
    smtplib.SMTPDataError: "the mail server refuses the message",
    MQTTException: _WRONG_LOGIN,
    MemoryError: "its answer is too long",
}
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Courier:
    rule: AddressRule
    web_url: str
    """Empty where the page's address is unknown."""

    def deliver(self, url: str, events: Sequence[Event]) -> str:
        """Returns the fault, if any."""
        environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        trusted = ssl.get_default_verify_paths()
        environment["REQUESTS_CA_BUNDLE"] = trusted.cafile or trusted.capath or ""
        environment["NETRC"] = os.devnull
        try:
            done = subprocess.run(
                [sys.executable, "-P", "-c", f"import {__name__} as m; m.main()"],
                input=pickle.dumps((self, url, events)),
                capture_output=True,
                env=environment,
                timeout=_SECONDS,
            )
        except subprocess.TimeoutExpired:
            return _UNREACHABLE
        if done.returncode:
            # Only the error's name, as its text might quote the url.
            names = re.findall(r"(?m)^[\w.]+(?=:|$)", done.stderr.decode(errors="replace"))
            _log.warning("the process that sends a message ended with %s", names or done.returncode)
            return "its answer can't be understood"
        return done.stdout.decode()


def main() -> None:
    courier, url, events = pickle.load(sys.stdin.buffer)
    resource.setrlimit(resource.RLIMIT_DATA, (_BYTES, _BYTES))
    _hold_to(courier.rule)
    try:
        channel = open_channel(url)
        if isinstance(channel, Broker):
            _publish(channel, events, courier.web_url)
        else:
            sys.stdout.write(notify(channel, events, courier.web_url))
    except (CameraError, OSError, MQTTException) as error:
        sys.stdout.write(_cause(error))


def _hold_to(rule: AddressRule) -> None:
    """It sees the very address that is connected to, whatever a name server said before."""

    def check(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "socket.connect":
            host, port = arguments[1][:2]
            try:
                rule.resolve(CameraUrl("", str(ip_address(host)), port, "", None))
            except CameraError as error:
                raise PermissionError from error  # The library then tries the next address.

    sys.addaudithook(check)


def _publish(broker: Broker, events: Sequence[Event], web_url: str) -> None:
    server = broker.server
    published = (publication(event, web_url) for event in events)
    publish.multiple(
        [(f"{broker.prefix}/{topic}", json.dumps(body), 1, False) for topic, body in published],
        server.host,
        server.port,
        auth={"username": server.login[0], "password": server.login[1]} if server.login else None,
        tls=tls_context() if server.secure else None,  # type: ignore[arg-type]
    )


class _Faults(logging.Handler):
    """Apprise only logs why it failed, in words that may quote the url or the server's answer."""

    fault = ""

    def emit(self, record: logging.LogRecord) -> None:
        if status := re.search(r"error=([1-5]\d\d)", record.getMessage()):
            self.fault = self.fault or f"it answers with HTTP status {status[1]}"
        elif error := sys.exception():
            self.fault = self.fault or _cause(error)


def notify(notifier: Notifier, events: Sequence[Event], web_url: str) -> str:
    """Returns the fault, if any."""
    from apprise import Apprise  # Slow to load, and only the courier's process needs it.

    message, faults, log = compose(events, web_url), _Faults(), logging.getLogger("apprise")
    log.addHandler(faults)
    log.setLevel(logging.DEBUG)
    notifier.plugin.click = message.link or None  # What a tap opens, in ntfy.
    body = message.body(_MAIL_BYTES if notifier.service == MAIL else _PUSH_BYTES)
    has_arrived = Apprise(notifier.plugin).notify(
        title=message.title, body=body, body_format="text"
    )
    return "" if has_arrived else faults.fault or "it refuses the message"


def _cause(error: BaseException | None) -> str:
    while error:
        if isinstance(error, CameraError):
            return str(error)
        if known := [text for kind, text in _CAUSES.items() if isinstance(error, kind)]:
            return known[0]
        error = error.__cause__ or error.__context__
    return _UNREACHABLE
