"""Stands between FFmpeg and an RTSP camera.

FFmpeg would resolve the name again and follow any redirect, past the address rule. So it talks to
this relay on loopback, which makes the one checked connection and never passes a redirect on.
"""

import http.client
import re
import socket
import ssl
import threading
from contextlib import suppress
from io import BufferedReader

from barncount.cameras.address import TIMEOUT_SECONDS, AddressRule, CameraUrl
from barncount.cameras.snapshot import tls_context
from barncount.common.errors import CameraError

_STATUS = re.compile(rb"RTSP/1\.0 +([1-5]\d\d)\b")
_HEADERS = {
    *("content-base", "content-type", "cseq", "public", "range"),
    *("rtp-info", "server", "session", "transport", "www-authenticate"),
}
_MAX_LINE, _MAX_BODY = 2000, 16_000  # Within FFmpeg's own limits, so that both read alike.


class Relay:
    def __init__(self, url: CameraUrl, rule: AddressRule) -> None:
        self._camera = _connect(url, rule)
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
        with suppress(OSError):
            while request := reader.recv(4096):
                self._camera.sendall(request)

    def _next_message(self, replies: BufferedReader) -> bytes:
        """A packet of video as it is, or a reply written anew so that it can hide nothing."""
        while first := replies.read(1):
            if first == b"$":
                head = replies.read(3)
                return first + head + replies.read(int.from_bytes(head[1:]))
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
            if status:  # A camera's own requests, such as keep-alives, need no answer.
                return _reply(status[1].decode(), headers, body)
        return b""


def _reply(status: str, headers: http.client.HTTPMessage, body: bytes) -> bytes:
    lines = [
        f"{name}: {' '.join(str(value).split())}"[:_MAX_LINE]
        for name, value in headers.items()
        if name.lower() in _HEADERS
    ]
    lines = [f"RTSP/1.0 {status} -", *lines, f"Content-Length: {len(body)}", "", ""]
    return "\r\n".join(lines).encode("latin-1", "replace") + body


def _connect(url: CameraUrl, rule: AddressRule) -> socket.socket:
    fault = "it can't be reached"
    for address in rule.resolve(url):
        try:
            plain = socket.create_connection((address, url.port), TIMEOUT_SECONDS)
            return (
                tls_context().wrap_socket(plain, server_hostname=url.host) if url.secure else plain
            )
        except ssl.SSLCertVerificationError:
            fault = "its certificate is not trusted"
        except OSError:
            continue
    raise CameraError(fault)
