"""Receivers on loopback: a mail server, a broker, and a push service's stand-in."""

import email
import email.policy
import json
import ssl
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from paho.mqtt.client import CallbackAPIVersion, Client

from tests.servers import NOT_ROOT, TOOLS, Server, eventually, free_port, tool


def _tls(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*certificate)
    return context


class _Mailbox(list):
    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        self.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    def of(self, address):
        return [mail for mail in self if mail["to"] == address]


@contextmanager
def mail_server(certificate):
    """It needs STARTTLS, and the log-in barn@example.com with p/w."""

    def log_in(server, session, envelope, mechanism, given):
        return AuthResult(success=tuple(given) == (b"barn@example.com", b"p/w"), handled=False)

    mailbox = _Mailbox()
    options = {"tls_context": _tls(certificate), "auth_required": True, "authenticator": log_in}
    server = Controller(mailbox, "127.0.0.1", free_port(), ready_timeout=60, **options)
    server.start()
    mailbox.url = (
        f"mailtos://barn%40example.com:p%2Fw@localhost:{server.port}?from=barn@example.com"
    )
    try:
        yield mailbox
    finally:
        server.stop()


class _Push(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.posts.append((self.headers, body))
        self.send_response(self.server.status)
        self.send_header("location", f"http://127.0.0.1:{self.server.server_port}/elsewhere")
        self.end_headers()
        while self.server.is_endless:
            self.wfile.write(bytes(1 << 20))
        self.wfile.write(b'{"ok": true}')

    def log_message(self, *_):
        pass


class PushServer(ThreadingHTTPServer):
    status, is_endless = 200, False

    def __init__(self, certificate=None):
        super().__init__(("127.0.0.1", 0), _Push)
        if certificate:
            self.socket = _tls(certificate).wrap_socket(self.socket, server_side=True)
        self.posts, self.address = [], f"127.0.0.1:{self.server_port}"
        self.url = f"ntfy://{self.address}/hidden-topic"
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        pass

    @property
    def pushes(self):
        return [json.loads(body) for _, body in self.posts]


class Mosquitto(Server):
    """It needs the log-in barn with hidden. `published` has each topic and payload."""

    def __init__(self, folder, certificate=None):
        super().__init__(folder)
        program = TOOLS / "sbin/mosquitto"
        if not program.exists():
            pytest.skip("mosquitto is not installed")
        make_login = [tool("mosquitto_passwd"), "-c", "-b", "logins", "barn", "hidden"]
        subprocess.run(make_login, cwd=folder, check=True, capture_output=True)
        lines = ["password_file logins", f"listener {self.port} {self.host}"]
        if certificate:
            port, (chain, key) = free_port(), certificate
            lines += [f"listener {port} {self.host}", f"certfile {chain}", f"keyfile {key}"]
            self.secure_url = f"mqtts://barn:hidden@localhost:{port}"
        (folder / "conf").write_text("\n".join([*lines, ""]))
        self.command, self.published = [*NOT_ROOT, program, "-c", "conf"], []
        self.url = f"mqtt://barn:hidden@{self.address}"

    def __enter__(self):
        super().__enter__()
        self._listener, subscribed = Client(CallbackAPIVersion.VERSION2), []
        self._listener.username_pw_set("barn", "hidden")
        self._listener.on_subscribe = lambda *_: subscribed.append(True)
        self._listener.on_message = lambda _, __, got: self.published.append(
            (got.topic, json.loads(got.payload))
        )
        self._listener.connect(self.host, self.port)
        self._listener.subscribe("#", qos=1)
        self._listener.loop_start()
        eventually(lambda: subscribed)
        return self

    def __exit__(self, *_):
        self._listener.disconnect()
        self._listener.loop_stop()
        self.stop()
