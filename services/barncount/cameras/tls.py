"""A camera's certificate is trusted if an authority signed it, or if its url pins it."""

import hashlib
import socket
import ssl
from contextlib import suppress
from functools import cache
from typing import Any

from barncount.cameras.address import TIMEOUT_SECONDS, CameraUrl
from barncount.common.errors import CameraError

tls_context = cache(ssl.create_default_context)
_UNTRUSTED = "its certificate is not trusted"
_UNKNOWN = f"{_UNTRUSTED}; if it is the camera's own, end the url with"
_CHANGED = "its certificate is not the pinned one; it now has"


def context_for(pin: str | None) -> ssl.SSLContext:
    """With a pin, it accepts that certificate alone, whatever its names and dates.

    Only for blocking sockets: asyncio would go round the check.
    """
    if pin is None:
        return tls_context()

    class PinnedSocket(ssl.SSLSocket):
        def do_handshake(self, *args: Any) -> None:
            super().do_handshake(*args)
            found = hashlib.sha256(self.getpeercert(binary_form=True) or b"").hexdigest()
            if found != pin:
                self.close()
                raise CameraError(f"{_CHANGED if pin else _UNKNOWN} #sha256={found}")

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.sslsocket_class = PinnedSocket
    return context


def untrusted(url: CameraUrl, address: str) -> CameraError:
    """The error with the fingerprint. That takes a new handshake, as a failed one shows nothing."""
    try:
        with (
            suppress(OSError),
            socket.create_connection((address, url.port), TIMEOUT_SECONDS) as to,
        ):
            context_for("").wrap_socket(to, server_hostname=url.host)
    except CameraError as error:
        return error
    return CameraError(_UNTRUSTED)
