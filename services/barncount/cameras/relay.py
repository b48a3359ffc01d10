"""Stands between FFmpeg and an RTSP camera.

FFmpeg would resolve the name again and follow any redirect, past the address rule. So it talks to
this relay on loopback, which makes the one checked connection and never passes a redirect on.
The relay also logs in, and puts the camera's own address into each request.
"""

import http.client
import re
import socket
import ssl
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from io import BufferedReader

from barncount.cameras.address import TIMEOUT_SECONDS, UNREACHABLE, AddressRule, CameraUrl
from barncount.cameras.rtsp_login import Login
from barncount.cameras.tls import context_for, untrusted
from barncount.common.errors import CameraError

_STATUS = re.compile(rb"RTSP/1\.0 +([1-5]\d\d)\b")
_HEADERS = {
    *("content-base", "content-type", "public", "range"),
    *("rtp-info", "server", "session", "transport"),
}
_MAX_LINE, _MAX_BODY = 2000, 16_000  # Within FFmpeg's own limits, so that both read alike.


@dataclass(frozen=True)
class _Request:
    method: str
    url: str
    headers: http.client.HTTPMessage
    tried_logins: set[str] = field(default_factory=set)


class Relay:
    def __init__(self, url: CameraUrl, rule: AddressRule) -> None:
        self._camera = _connect(url, rule)
        self._origin, self._login = url.origin, Login(*url.login) if url.login else None
        self._request = _Request("", "", http.client.HTTPMessage())
        self._sent, self._sending = 0, threading.Lock()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.settimeout(TIMEOUT_SECONDS)
        self.port: int = self._listener.getsockname()[1]
        self.redirect: str | None = None
        self.fault: str | None = None
        """Set before FFmpeg learns that the stream is over."""
        threading.Thread(target=self._serve, name="relay", daemon=True).start()

    def close(self) -> None:
        with suppress(OSError):
            self._camera.shutdown(socket.SHUT_RDWR)

    def _serve(self) -> None:
        with suppress(OSError), self._camera, self._listener, self._listener.accept()[0] as reader:
            self._listener.close()
            threading.Thread(target=self._pass_requests, args=(reader,), daemon=True).start()
            try:
                with self._camera.makefile("rb") as replies:
                    while message := self._next_message(replies):
                        reader.sendall(message)
                self.fault = "it closed the connection"
            except TimeoutError:
                self.fault = "it doesn't answer in time"
            except OSError:
                self.fault = "it closed the connection"
            except (ValueError, http.client.HTTPException):
                self.fault = "its reply is not RTSP"
            reader.shutdown(socket.SHUT_RDWR)

    def _pass_requests(self, reader: socket.socket) -> None:
        with suppress(OSError, ValueError), reader.makefile("rb") as requests:
            while first := requests.read(1):
                with self._sending:
                    if first == b"$":
                        self._camera.sendall(_packet(requests))
                        continue
                    method, url, _ = (first + requests.readline()).decode("latin-1").split(" ", 2)
                    url = re.sub(rf"^rtsp://127\.0\.0\.1:{self.port}\b", self._origin, url)
                    self._request = _Request(method, url, http.client.parse_headers(requests))
                    self._send_request()

    def _send_request(self) -> None:
        request, self._sent = self._request, self._sent + 1
        headers = {**request.headers, "CSeq": str(self._sent)}
        if self._login and (answer := self._login.header(request.method, request.url)):
            headers["Authorization"] = answer
        self._camera.sendall(_message(f"{request.method} {request.url} RTSP/1.0", headers))

    def _logs_in(self, challenges: list[str]) -> bool:
        """Send the last request again with a new answer, if there is one left to try."""
        with self._sending:
            if not (self._login and self._login.take_up(challenges, self._request.tried_logins)):
                return False
            self._send_request()
            return True

    def _next_message(self, replies: BufferedReader) -> bytes:
        """A packet of video as it is, or a reply written anew so that it can hide nothing."""
        while first := replies.read(1):
            if first == b"$":
                return _packet(replies)
            if first.isspace():
                continue
            line = first + replies.readline(_MAX_LINE)
            if b"RTSP/" not in line:
                raise ValueError("not RTSP")
            headers = http.client.parse_headers(replies)
            length = int(headers.get("content-length", 0))
            if not 0 <= length <= _MAX_BODY:
                raise ValueError("too long")
            body, status = replies.read(length), _STATUS.match(line)
            if status and status[1].startswith(b"3"):
                self.redirect = headers.get("location", "")
                break
            challenges = [str(each) for each in headers.get_all("www-authenticate", [])]
            if status and status[1] == b"401" and self._logs_in(challenges):
                continue
            if status:  # A camera's own requests, such as keep-alives, need no answer.
                kept = {name: value for name, value in headers.items() if name.lower() in _HEADERS}
                kept |= {
                    "CSeq": self._request.headers.get("cseq", ""),
                    "Content-Length": str(length),
                }
                return _message(f"RTSP/1.0 {status[1].decode()} -", kept) + body
        return b""


def _packet(stream: BufferedReader) -> bytes:
    """The packet whose first byte has just been read."""
    head = stream.read(3)
    return b"$" + head + stream.read(int.from_bytes(head[1:]))


def _message(first_line: str, headers: dict[str, str]) -> bytes:
    lines = (
        re.sub("[\r\n]", " ", f"{name}: {value}")[:_MAX_LINE] for name, value in headers.items()
    )
    return "\r\n".join([first_line, *lines, "", ""]).encode("latin-1", "replace")


def _connect(url: CameraUrl, rule: AddressRule) -> socket.socket:
    fault = CameraError(UNREACHABLE)
    for address in rule.resolve(url):
        try:
            plain = socket.create_connection((address, url.port), TIMEOUT_SECONDS)
            if not url.secure:
                return plain
            return context_for(url.pin).wrap_socket(plain, server_hostname=url.host)
        except ssl.SSLCertVerificationError:
            fault = untrusted(url, address)
        except OSError:
            continue
    raise fault
