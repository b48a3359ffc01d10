"""An HTTP snapshot camera on loopback, with a path for each way to behave."""

import base64
import hashlib
import itertools
import ssl
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote
from urllib.request import parse_http_list, parse_keqv_list

from barncount.vision.picture import encode_jpeg
from tests import scenes

USER, PASSWORD, QUOTED_PASSWORD = "farmer", "p@ss/w:rd", "p%40ss%2Fw%3Ard"


class Webcam(ThreadingHTTPServer):
    def __init__(self, host="127.0.0.1", tls=None):
        super().__init__((host, 0), _Handler)
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*tls)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.requests, self.frames = [], itertools.count()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def url(self, path, password=QUOTED_PASSWORD):
        return "http://{}:{}@{}:{}/{}".format(USER, password, *self.server_address, path)


def _md5(*parts):
    return hashlib.md5(":".join(parts).encode()).hexdigest()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        kind, _, rest = self.path[1:].partition("?")
        if kind == "redirect":
            self._reply(302, Location=unquote(rest) or "/redirect")
        elif kind in ("basic", "digest") and not self._logged_in(kind):
            challenge = f'{kind.title()} realm="barn", nonce="n0nce", qop="auth"'
            self._reply(401, **{"WWW-Authenticate": challenge})
        elif kind == "page":
            self._reply(200, b"<html>private</html>")
        elif kind == "mjpeg":
            self._stream(rest)
        elif kind == "endless":
            self._reply(200)
            with suppress(OSError):
                for _ in range(64):
                    self.wfile.write(bytes(2**20))
        else:
            frame = next(self.server.frames)
            pixels = scenes.pen(seed=0 if kind == "frozen" else frame)[0]
            pixels[:16, : 16 * (frame % 30)] = 255  # Its clock.
            self._reply(200, encode_jpeg(pixels))

    def _stream(self, habits):
        boundary = "--other" if "misnamed" in habits else "frame"
        self._reply(200, **{"Content-Type": f"multipart/x-mixed-replace; boundary={boundary}"})
        with suppress(OSError):
            for n in itertools.count():
                jpeg = encode_jpeg(scenes.pen(seed=next(self.server.frames))[0])
                jpeg = jpeg[:-2] if "unended" in habits else jpeg
                opening = "" if "late" in habits and not n else "--frame\r\n"
                length = f"Content-Length: {len(jpeg)}\r\n" if "lengths" in habits else ""
                head = f"{opening}Content-Type: image/jpeg\r\n{length}\r\n"
                self.wfile.write(head.encode() + jpeg + b"\r\n")

    def _logged_in(self, kind):
        scheme, _, given = self.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != kind:
            return False
        if kind == "basic":
            return base64.b64decode(given).decode() == f"{USER}:{PASSWORD}"
        fields = parse_keqv_list(parse_http_list(given))
        nonces = ("n0nce", fields["nc"], fields["cnonce"], "auth")
        return fields["response"] == _md5(
            _md5(USER, "barn", PASSWORD), *nonces, _md5("GET", self.path)
        )

    def _reply(self, status, body=b"", **headers):
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
