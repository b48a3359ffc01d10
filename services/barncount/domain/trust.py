"""How far a pen's count can be trusted, why, and what to do next."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias
from zoneinfo import ZoneInfo

from barncount.domain import opinions
from barncount.domain.alerts import Bias
from barncount.domain.inventory import Inventory
from barncount.domain.opinions import Opinion
from barncount.domain.times import DAY, HOUR, Micros, to_datetime

Level: TypeAlias = Literal["doubtful", "checked", "unchecked"]
Source: TypeAlias = Literal["no_count", "second_opinion", "hand_count", "moved_camera"]
_WEIGHTIEST_FIRST: tuple[Level, ...] = ("doubtful", "checked", "unchecked")
_COUNT_BY_HAND = "Enter a hand count, and alerts will notice smaller losses."
_IMPROVE = "Look at both pictures. Then improve the model, or enter a hand count."
_WAIT = "Wait for that, or enter a hand count."
_RECOUNT = (
    "If the hand count is wrong, undo it. Otherwise check that the cameras see the whole "
    "pen and no other, and then improve the model."
)
_IN_A_HOUSE = {
    _RECOUNT: (
        "If that number is wrong, undo it. Otherwise check the areas in view, and that the cameras "
        "see feeders and open floor as the house has them. Until then, alerts allow for it."
    ),
    _COUNT_BY_HAND: "",
    _IMPROVE: "Look at both pictures. Then improve the model.",
    _WAIT: "",
}


class Reason(NamedTuple):
    level: Level
    source: Source
    text: str
    advice: str = ""


@dataclass(frozen=True)
class Trust:
    level: Level
    reasons: Sequence[Reason]


@dataclass(frozen=True)
class Witness:
    """What is known of one of a pen's present views."""

    camera: str
    floor: str
    moved: str
    """Why its camera counts as moved, if it does."""
    opinion: Opinion | None
    shown_at: Micros | None = None
    """The camera's last frame on which the two models disagreed."""


def assess(
    inventory: Inventory, witnesses: Sequence[Witness], bias: Bias | None, zone: ZoneInfo
) -> Trust:
    if inventory.state == "fresh":  # A camera that the estimate does without can't spoil it.
        witnesses = [each for each in witnesses if each.floor not in inventory.missing]
    reasons = [] if inventory.state == "paused" else list(_of_moves(witnesses))
    if (as_of := inventory.as_of) is None:
        reasons.append(Reason("unchecked", "no_count", "There is no count to check."))
    elif (house := inventory.estimate) and house.extrapolated:
        if bias and (bias.agrees or house.rules_out(round(house.count / bias.factor))):
            reasons += _of_hand_count(bias, zone)
        reasons += _of_opinions(witnesses, bias, as_of, zone)
        reasons = [_for_a_house(reason, inventory.is_rough) for reason in reasons]
    else:
        reasons += _of_hand_count(bias, zone)
        reasons += _of_opinions(witnesses, bias, as_of, zone)
    level = min((reason.level for reason in reasons), key=_WEIGHTIEST_FIRST.index)
    return Trust(level, [reason for reason in reasons if reason.level == level])


def disputed(witnesses: Sequence[Witness], bias: Bias | None) -> list[tuple[Witness, Opinion]]:
    """The views that the thorough model disagrees on, unless a hand count has proved it wrong."""
    vouched_until = bias.at + DAY if bias and bias.agrees and bias.by_hand else -1
    return [
        (each, opinion)
        for each in witnesses
        if (opinion := each.opinion) and opinion.verdict == "disagrees" and not each.moved
        if opinion.since > vouched_until
    ]


def disagreement(witness: Witness, opinion: Opinion) -> str:
    return (
        f"In the same pictures of camera {witness.camera}, the model counts {opinion.fast:.0f} "
        f"and a more thorough one {opinion.thorough:.0f}."
    )


def level_of_period(changes: Sequence[tuple[Micros, Level]], start: Micros, end: Micros) -> Level:
    """`changes` has when each level began, in order. A mistake that was soon undone is ignored."""
    first, last = (bisect_left(changes, t, key=lambda change: change[0]) for t in (start, end))
    during = changes[max(0, first - 1) : last]
    ends = [*(since for since, _ in during[1:]), end]
    doubted = sum(
        until - max(since, start)
        for (since, level), until in zip(during, ends, strict=False)
        if level == "doubtful"
    )
    return "doubtful" if doubted >= HOUR else during[-1][1] if during else "unchecked"


def _of_moves(witnesses: Sequence[Witness]) -> Iterator[Reason]:
    still_seen = {each.floor for each in witnesses if not each.moved}
    lost = {each.camera: each.moved for each in witnesses if each.floor not in still_seen}
    for camera, why in lost.items():
        advice = "Put the camera back and clear its lens, or accept its new view."
        text = f"Camera {camera} has moved or is covered: {why}."
        yield Reason("doubtful", "moved_camera", text, advice)


def _of_hand_count(bias: Bias | None, zone: ZoneInfo) -> Iterator[Reason]:
    if bias is None:
        return
    counts = f"On {_day(bias.at, zone)} the hand count was {bias.by_hand}, and the camera "
    counts += "agreed." if bias.by_camera == bias.by_hand else f"counted {bias.by_camera}."
    if not bias.agrees:
        yield Reason("doubtful", "hand_count", counts, _RECOUNT)
    elif bias.by_hand:
        yield Reason("checked", "hand_count", counts)


def _of_opinions(
    witnesses: Sequence[Witness], bias: Bias | None, as_of: Micros, zone: ZoneInfo
) -> Iterator[Reason]:
    for pair in disputed(witnesses, bias):
        yield Reason("doubtful", "second_opinion", disagreement(*pair), _IMPROVE)
    recent: Mapping[Witness, Opinion] = {
        each: each.opinion
        for each in witnesses
        if each.opinion and not each.moved and as_of - each.opinion.at < opinions.LASTS
    }
    settled = {each.floor for each, o in recent.items() if o.verdict in ("agrees", "empty")}
    agreed = [opinion.at for opinion in recent.values() if opinion.verdict == "agrees"]
    if waiting := [each for each in witnesses if each.floor not in settled]:
        text = f"No second model has confirmed the counts of camera {waiting[0].camera} lately."
        if opinion := recent.get(waiting[0]):
            text = f"{disagreement(waiting[0], opinion)} They will be compared again."
        yield Reason("unchecked", "second_opinion", text, _WAIT)
    elif agreed:
        text = f"On {_day(min(agreed), zone)} a more thorough model agreed with the count."
        yield Reason("checked", "second_opinion", text, "" if bias else _COUNT_BY_HAND)
    else:
        advice = "If the pen is empty, pause it. Otherwise check that the camera shows it."
        yield Reason("unchecked", "second_opinion", "Neither of two models sees an animal.", advice)


def _for_a_house(reason: Reason, is_rough: bool) -> Reason:
    """Nobody can count a house by hand. Two models say nothing of the floor that neither sees."""
    if is_rough and (reason.level, reason.source) == ("checked", "second_opinion"):
        text = "So few places are in view that the flock may well be outside this range."
        return Reason("unchecked", reason.source, text, "Watch at least three places of the floor.")
    return reason._replace(advice=_IN_A_HOUSE.get(reason.advice, reason.advice))


def _day(moment: Micros, zone: ZoneInfo) -> str:
    local = to_datetime(moment, zone)
    return f"{local.day} {local:%B}"
