"""HTTP cameras, with basic or digest authentication. An MJPEG stream gives its first frame."""

import re
import threading
import time
from collections.abc import Iterator
from contextlib import closing

import httpx

from barncount.cameras.address import (
    MAX_REDIRECTS,
    TIMEOUT_SECONDS,
    UNREACHABLE,
    AddressRule,
    CameraUrl,
)
from barncount.cameras.shot import Limit, Shot, Stillness, reduced_to
from barncount.cameras.tls import context_for, untrusted
from barncount.common.errors import CameraError, UnreadableError
from barncount.common.limits import MAX_IMAGE_BYTES
from barncount.domain.times import now
from barncount.vision.picture import Picture, encode_jpeg

_FINGERPRINT_REDUCTION = 8


def snapshots(
    url: CameraUrl,
    rule: AddressRule,
    every: float,
    stop: threading.Event,
    limit: Limit = lambda: None,
) -> Iterator[Shot]:
    """Ends when stopped, or with a `CameraError`."""
    with httpx.Client(
        timeout=TIMEOUT_SECONDS, trust_env=False, verify=context_for(url.pin)
    ) as client:
        due, stillness = time.monotonic(), Stillness()
        while not stop.wait(max(0, due - time.monotonic())):
            due = max(due + every, time.monotonic())
            # httpx's error messages may quote the address, or a reply from some other server.
            try:
                yield _shot(_fetch(client, url, rule), stillness, limit())
            except (httpx.ConnectError, httpx.ConnectTimeout):
                raise CameraError(UNREACHABLE) from None
            except httpx.TimeoutException:
                raise CameraError("it doesn't answer in time") from None
            except (httpx.HTTPError, httpx.InvalidURL):
                raise CameraError("its reply is broken") from None
            except UnreadableError as error:
                raise CameraError(f"its reply is not a picture: {error}") from None


def _shot(image: bytes, stillness: Stillness, limit: int | None) -> Shot:
    captured_at, picture = now(), Picture.open(image)
    fingerprint = stillness.fingerprint(picture.reduced(_FINGERPRINT_REDUCTION))
    if limit and picture.size[0] * picture.size[1] > limit:
        image = min(image, encode_jpeg(reduced_to(picture, limit), square=True), key=len)
    return Shot(captured_at, image, fingerprint)


def _fetch(client: httpx.Client, url: CameraUrl, rule: AddressRule) -> bytes:
    for _ in range(MAX_REDIRECTS + 1):
        with closing(_get(client, url, rule)) as response:
            if response.has_redirect_location:
                url = url.redirected(response.headers["location"])
            elif response.status_code in (401, 403):
                raise CameraError(url.refusal)
            elif response.status_code == 404:
                raise CameraError("it has no picture at that path")
            elif response.status_code != 200:
                raise CameraError(f"it answers with HTTP status {response.status_code}")
            else:
                return _read(response)
    raise CameraError("it redirects too often")


def _get(client: httpx.Client, url: CameraUrl, rule: AddressRule) -> httpx.Response:
    *others, last = rule.resolve(url)
    for address in others:
        try:
            return _log_in(client, url, address)
        except (httpx.ConnectError, httpx.ConnectTimeout):
            continue
    return _log_in(client, url, last)


def _log_in(client: httpx.Client, url: CameraUrl, address: str) -> httpx.Response:
    """httpx would run the flow itself, but would read a challenge's body without limit."""
    request = client.build_request(
        "GET",
        httpx.URL(url.origin + url.target).copy_with(host=address),
        headers={"Host": url.authority, "Accept-Encoding": "identity", "Cache-Control": "no-cache"},
        extensions={"sni_hostname": url.host},
    )
    try:
        response = client.send(request, stream=True)
    except httpx.ConnectError as error:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            raise untrusted(url, address) from None
        raise
    if response.status_code != 401 or not url.login:
        return response
    response.close()
    challenges = response.headers.get_list("www-authenticate")
    if not any(challenge.lower().startswith("digest ") for challenge in challenges):
        return client.send(request, stream=True, auth=url.login)
    flow = httpx.DigestAuth(*url.login).auth_flow(request)
    next(flow)
    try:
        return client.send(flow.send(response), stream=True)
    except (KeyError, ValueError, NotImplementedError):
        raise CameraError("its kind of digest authentication is not supported") from None


def _read(response: httpx.Response) -> bytes:
    body, deadline = bytearray(), time.monotonic() + 3 * TIMEOUT_SECONDS
    for chunk in response.iter_raw():
        body += chunk
        if frame := _first_frame(body, response.headers.get("content-type", "")):
            return frame
        if len(body) > MAX_IMAGE_BYTES or time.monotonic() > deadline:
            raise CameraError(
                "its reply is over 32 MB or doesn't end; it must be a picture or MJPEG"
            )
    return bytes(body)


def _first_frame(body: bytearray, content_type: str) -> bytes | None:
    """The first JPEG of a multipart stream, once it is all there."""
    is_multipart = "multipart" in content_type.lower() or body[:9].lstrip().startswith(b"--")
    if not is_multipart or (start := body.find(b"\xff\xd8")) < 0:
        return None
    if lengths := re.findall(rb"(?i)content-length:\s*([1-9]\d*)", body[:start]):
        end = start + int(lengths[-1])
        return bytes(body[start:end]) if len(body) >= end else None
    # The header's boundary often differs from the body's, so it is only the second choice.
    named = re.search(rb"(?m)^-{2,}(\S+)", body[:start]) or re.search(
        rb'(?i)boundary="?-*([^\s";]+)', content_type.encode()
    )
    end = body.find(b"--" + named[1], start) if named else -1
    return bytes(body[start:end].rstrip(b"\r\n-")) if end > 0 else None
