"""The urls that messages can go to. Only `courier.py` may send to one.

Apprise has hundreds of services, some of which run programs, and options that read files. So
only those named here are loaded, with only the options named here.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from typing import Any, NamedTuple
from urllib.parse import quote, unquote, urlsplit

from barncount.cameras.address import CameraUrl
from barncount.common.errors import CameraError, SettingsError

MAIL, MQTT = "e-mail", "MQTT"
_MAX_LENGTH = 2000
_ADDRESS = re.compile(r"(?:mailto:)?([\w.+'-]+@[\w-]+(?:\.[\w-]+)+)", re.ASCII)
_MALFORMED = "its url is malformed; write / ? # @ as %2F %3F %23 %40 in a password"


class _Service(NamedTuple):
    name: str
    plugin: str
    form: str
    options: tuple[str, ...]
    host: str = ""
    """Where the service has only one."""


_MAIL = _Service(
    MAIL,
    "email.NotifyEmail",
    "mailtos://USER:PASSWORD@HOST?from=ADDRESS&to=ADDRESS",
    ("from", "to", "mode"),
)
_NTFY = _Service("ntfy", "ntfy.NotifyNtfy", "ntfys://HOST/TOPIC", ("token", "priority"))
_GOTIFY = _Service("Gotify", "gotify.NotifyGotify", "gotifys://HOST/TOKEN", ("priority",))
_SERVICES = {
    **dict.fromkeys(("mailto", "mailtos"), _MAIL),
    **dict.fromkeys(("ntfy", "ntfys"), _NTFY),
    **dict.fromkeys(("gotify", "gotifys"), _GOTIFY),
    "pover": _Service(
        "Pushover",
        "pushover.NotifyPushover",
        "pover://USER_KEY@APP_TOKEN",
        ("priority", "sound"),
        "api.pushover.net",
    ),
    "tgram": _Service(
        "Telegram", "telegram.NotifyTelegram", "tgram://BOT_TOKEN/CHAT_ID", (), "api.telegram.org"
    ),
}
_MQTT_PORTS = {"mqtt": 1883, "mqtts": 8883}


@dataclass(frozen=True)
class Broker:
    server: CameraUrl
    prefix: str
    """Of its topics."""
    service = MQTT

    @property
    def origin(self) -> str:
        return self.server.authority


@dataclass(frozen=True)
class Notifier:
    service: str
    server: CameraUrl
    origin: str
    """What may be shown of it."""
    plugin: Any


def full_url(typed: str, mail_url: str | None) -> str:
    """A bare e-mail address goes through the installation's own mail server."""
    if not (found := _ADDRESS.fullmatch(typed)):
        return re.sub(r"(?i)^https://(?=ntfy\.sh/)", "ntfys://", typed)
    if not mail_url:
        raise CameraError(
            "this installation has no mail server. The operator can set BARNCOUNT_MAIL_URL, or "
            f"you can name your own: {_MAIL.form}"
        )
    return f"{mail_url}{'&' if '?' in mail_url else '?'}to={quote(found[1], safe='')}"


def check_mail_url(mail_url: str) -> None:
    with suppress(CameraError):
        if open_channel(full_url("test@example.com", mail_url)).service == MAIL:
            return
    raise SettingsError("write BARNCOUNT_MAIL_URL as mailtos://USER:PASSWORD@HOST?from=ADDRESS")


def open_channel(url: str) -> Broker | Notifier:
    """Connects to nothing. A fault is a `CameraError`, which repeats no part of the url."""
    scheme, _, rest = url.partition("://")
    scheme = scheme.lower()
    if scheme not in _SERVICES | _MQTT_PORTS:
        raise CameraError(
            "give one e-mail address, or a url that starts with mailtos://, ntfys://, gotifys://, "
            "pover://, tgram:// or mqtts://"
        )
    if len(url) > _MAX_LENGTH or not url.isprintable() or " " in url:
        raise CameraError("its url is too long, or has a space; write that as %20")
    if "#" in url or "@" in rest.partition("?")[0].partition("/")[2]:
        raise CameraError(_MALFORMED)
    if scheme in _MQTT_PORTS:
        return _broker(scheme, rest)
    return _notifier(_SERVICES[scheme], f"{scheme}://{rest}")


def _broker(scheme: str, rest: str) -> Broker:
    url = CameraUrl.parse(f"http://{rest}")
    prefix = unquote(url.target).strip("/") or "barncount"
    if re.search("[+#$?]", prefix) or not prefix.isprintable():
        raise CameraError("its topic can't have any of + # $ ?")
    port = urlsplit(f"//{rest}").port or _MQTT_PORTS[scheme]
    return Broker(CameraUrl(scheme, url.host, port, "", url.login), prefix)


def _notifier(service: _Service, url: str) -> Notifier:
    # Loaded here, as most installations never need it.
    from apprise import AppriseAsset
    from apprise.exception import AppriseException

    module, _, name = service.plugin.partition(".")
    kind = getattr(import_module(f"apprise.plugins.{module}"), name)
    wrong_form = CameraError(f"write its url as {service.form}, for one receiver")
    options = {option.partition("=")[0] for option in re.split("[?&;]", url)[1:]}
    if options - {*service.options}:
        allowed = ", ".join(service.options) or "none"
        raise CameraError(f"its url has an unknown option; {service.name} takes {allowed}")
    asset = AppriseAsset(app_id="barncount", app_desc="barncount", http_redirects=False)
    try:
        plugin = kind(**kind.parse_url(url) | {"asset": asset, "include_image": False})
    except (TypeError, ValueError, AppriseException):
        raise wrong_form from None
    host = service.host or getattr(plugin, "smtp_host", plugin.host)
    # Without a host, Apprise would take a mistyped ntfy url for a public topic on ntfy.sh.
    if not host or len(plugin) != 1 or not _has_its_receiver(service, plugin, options):
        raise wrong_form
    port = plugin.port or (443 if plugin.secure or service.host else 80)
    server = CameraUrl.parse(f"http://{host}:{port}")
    origin = plugin.targets[0][1] if service is _MAIL else server.host
    return Notifier(service.name, server, origin, plugin)


def _has_its_receiver(service: _Service, plugin: Any, options: set[str]) -> bool:
    if service is _MAIL:
        return "to" in options and len(plugin.targets) == 1
    return all(getattr(plugin, name, True) for name in ("topics", "targets"))
