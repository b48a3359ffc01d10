"""Events as plain text for people, and as topics and JSON for a broker."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias
from urllib.parse import quote, urlencode, urlsplit

from barncount.common.fields import last_part
from barncount.common.plurals import number_of
from barncount.common.text import printable

Event: TypeAlias = dict[str, Any]
"""As docs/messages.md describes it for MQTT, without its link."""
_UNSEEN_NAMED = 5
_NO_LINKS = "For links that open on other computers, the operator must set BARNCOUNT_WEB_URL."


@dataclass(frozen=True)
class Message:
    title: str
    parts: Sequence[str]
    """The most important first."""
    link: str

    def body(self, most_bytes: int) -> str:
        """As many whole parts as fit, and then the link."""
        more = "There is more on the page."
        room = most_bytes - len(f"{self.title}{more}{self.link}".encode())
        kept: list[str] = []
        for part in self.parts:
            room -= len(part.encode()) + 2
            if room < 0 and kept:
                kept.append(more)
                break
            kept.append(part)
        return "\n\n".join(filter(None, (*kept, self.link)))


def compose(events: Sequence[Event], web_url: str) -> Message:
    """One message for a summary, a test, or any number of alerts."""
    if events[0]["type"] == "test":
        is_local = urlsplit(web_url).hostname in (None, "localhost", "127.0.0.1")
        parts = ["Alerts and summaries will arrive like this.", *[_NO_LINKS] * is_local]
        message = Message("A test from barncount", parts, _link(web_url))
    elif events[0]["type"] == "summary":
        message = _summary(events[0], web_url)
    else:
        message = _alerts(events, web_url)
    # A mail program would decode a name that looks like =?utf-8?b?...?= in the subject.
    return Message(printable(message.title).replace("=?", "= ?"), message.parts, message.link)


def publication(event: Event, web_url: str) -> tuple[str, Event]:
    """The topic, without its prefix, and what is published there."""
    if "alert" not in event:
        return event["type"], event | {"link": _link(web_url)}
    farm = re.sub("[%+#]", lambda sign: quote(sign[0]), last_part(event["farm"]))
    return f"farms/{farm}/alerts", event | {"link": _alert_link(event, web_url)}


def _link(web_url: str, resource: str = "") -> str:
    """To the page of a pen, of a farm, or of all farms."""
    query = dict(zip(("farm", "pen"), resource.split("/")[1::2], strict=False))
    path = f"/{[*query][-1]}?{urlencode(query)}" if query else "/"
    return web_url and web_url + path


def _alert_link(event: Event, web_url: str) -> str:
    """To its pen's picture of the time when it opened. Once it has resolved, to the latest."""
    alert = event["alert"]
    link = _link(web_url, alert.get("pens", [event["farm"]])[0])
    if not (link and "pens" in alert) or event["type"] == "alert.resolved":
        return link
    # An alert's own pictures are at the top of the page.
    return f"{link}&from={alert['open_time'][:19]}Z{'' if 'pictures' in alert else '#pictures'}"


def _alerts(events: Sequence[Event], web_url: str) -> Message:
    latest = {event["alert"]["name"]: event for event in events}.values()
    opened = [event for event in latest if event["type"] == "alert.opened"]
    resolved = [event for event in latest if event["type"] == "alert.resolved"]
    opened.sort(key=lambda event: event["alert"]["kind"] not in ("KIND_CROWDING", "KIND_LINK"))
    if len(latest) == 1:
        (event,) = latest
        text = event["alert"]["message"] if opened else "Its cause has gone."
        return Message(_headline(event), [text], _alert_link(event, web_url))
    parts = [
        _lines(_headline(event), event["alert"]["message"], _alert_link(event, web_url))
        for event in opened
    ]
    farms = {event["farm"] for event in latest}
    news = [number_of(len(opened), "new alert")] if opened else []
    news += [f"{number_of(len(resolved), 'alert')} resolved"] if resolved else []
    title = f"{_named(farms)}: {', '.join(news)}"
    return Message(title, [*parts, *map(_headline, resolved)], _link_to_all(web_url, farms))


def _headline(event: Event) -> str:
    state = "Resolved on " if event["type"] == "alert.resolved" else ""
    return f"{state}{last_part(event['farm'])}: {event['alert']['title']}"


def _summary(event: Event, web_url: str) -> Message:
    farms, totals = {farm["farm"] for farm in event["farms"]}, event["totals"]
    found = _pens_that_are(totals, "off", "doubtful", "unseen")
    title = f"Daily summary of {_named(farms)}: {', '.join(found) or 'no pen needs attention'}"
    parts = [f"In all: {_head_counts(totals)}"] if len(farms) != 1 else []
    for farm in event["farms"]:
        parts += _farm_parts(farm, web_url)
    return Message(title, parts, _link_to_all(web_url, farms))


def _farm_parts(farm: Event, web_url: str) -> Iterator[str]:
    name, pens = last_part(farm["farm"]), farm["pens"]
    unseen = [last_part(pen["pen"]) for pen in pens if pen["concern"] == "unseen"]
    named = f"Unseen: {', '.join(unseen)}." if 0 < len(unseen) <= _UNSEEN_NAMED else ""
    yield _lines(f"{name}: {_head_counts(farm['totals'])}", named)
    for pen in pens:
        if pen["concern"] != "unseen":
            text = f"{name}, {last_part(pen['pen'])} is {pen['concern']}: {_figures(pen)}."
            yield _lines(text, _link(web_url, pen["pen"]))


def _head_counts(totals: Sequence[Event]) -> str:
    return " ".join(map(_head_count, totals)) or "no pens yet."


def _head_count(total: Event) -> str:
    left_out = " and ".join(_pens_that_are([total], "unseen", "paused"))
    return _figures(total) + (f", with {left_out}." if left_out else ".")


def _pens_that_are(totals: Sequence[Event], *states: str) -> list[str]:
    pens = {state: sum(total[f"{state}_pens"] for total in totals) for state in states}
    return [f"{number_of(count, 'pen')} {state}" for state, count in pens.items() if count]


def _figures(of: Event) -> str:
    """Of a pen or a total: "22 pigs of 30 in the book (-8)"."""
    if of["count"] is None:
        return f"no count of {of['species']}s"
    text, difference = number_of(of["count"], of["species"]), of["difference"]
    if of["booked"] is not None:
        return f"{text} of {of['booked']} in the book" + f" ({difference:+})" * bool(difference)
    return text if difference is None else f"{text} ({difference:+} in the pens that have a book)"


def _named(farms: set[str]) -> str:
    return last_part(min(farms)) if len(farms) == 1 else number_of(len(farms), "farm")


def _link_to_all(web_url: str, farms: set[str]) -> str:
    return _link(web_url, min(farms) if len(farms) == 1 else "")


def _lines(*lines: str) -> str:
    return "\n".join(filter(None, lines))
