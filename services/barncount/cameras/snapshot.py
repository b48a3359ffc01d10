"""HTTP snapshot cameras, with basic or digest authentication."""

import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import closing
from functools import cache

import httpx

from barncount.cameras.address import MAX_REDIRECTS, TIMEOUT_SECONDS, AddressRule, CameraUrl
from barncount.cameras.shot import Limit, Shot, Stillness, reduced_to
from barncount.common.errors import CameraError, UnreadableError
from barncount.common.limits import MAX_IMAGE_BYTES
from barncount.domain.times import now
from barncount.vision.picture import Picture, encode_jpeg

tls_context = cache(ssl.create_default_context)
_FINGERPRINT_REDUCTION = 8


def snapshots(
    url: CameraUrl,
    rule: AddressRule,
    every: float,
    stop: threading.Event,
    limit: Limit = lambda: None,
) -> Iterator[Shot]:
    """Ends when stopped, or with a `CameraError`."""
    with httpx.Client(timeout=TIMEOUT_SECONDS, trust_env=False, verify=tls_context()) as client:
        due, stillness = time.monotonic(), Stillness()
        while not stop.wait(max(0, due - time.monotonic())):
            due = max(due + every, time.monotonic())
            # httpx's error messages may quote the address, or a reply from some other server.
            try:
                yield _shot(_fetch(client, url, rule), stillness, limit())
            except httpx.TimeoutException:
                raise CameraError("it doesn't answer in time") from None
            except httpx.ConnectError as error:
                untrusted = "CERTIFICATE_VERIFY_FAILED" in str(error)
                reason = "its certificate is not trusted" if untrusted else "it can't be reached"
                raise CameraError(reason) from None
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
                raise CameraError("it refuses the user name or password")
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
    response = client.send(request, stream=True)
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
        if len(body) > MAX_IMAGE_BYTES or time.monotonic() > deadline:
            raise CameraError("its reply is over 32 MB or doesn't end; is it a video stream?")
    return bytes(body)
