"""Which pens need attention, worst first, and head counts against the herd book."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args
from zoneinfo import ZoneInfo

from barncount.common.plurals import number_of
from barncount.domain.alerts import Bias, count_is_off
from barncount.domain.estimate import Estimate, add_up, book_is_ruled_out
from barncount.domain.farm import Pen
from barncount.domain.inventory import Inventory
from barncount.domain.species import Species
from barncount.domain.times import DAY, HOUR, CountingHours, Micros
from barncount.domain.trust import Level

Concern: TypeAlias = Literal["off", "doubtful", "unseen"]
"""Worst first. A doubtful count is never called off, as the camera may be at fault."""
_CONCERNS = (*get_args(Concern), None)


@dataclass(frozen=True)
class Standing:
    """A pen against its book."""

    species: Species
    booked: int | None
    estimate: Estimate | None = None
    """None where the pen is unseen or paused. An old count says nothing of today's book."""
    concern: Concern | None = None

    @property
    def difference(self) -> int | None:
        if self.estimate is None or self.booked is None:
            return None
        return self.estimate.count - self.booked


@dataclass(frozen=True)
class HeadCount:
    """One species in several pens. Its figures are those of the counted pens alone."""

    species: Species
    estimate: Estimate | None
    booked: int | None
    """None unless each counted pen has a book."""
    difference: int | None
    """In the counted pens that have a book."""
    counted_pens: int
    pens_without_book: int
    off_pens: int
    doubtful_pens: int
    unseen_pens: int
    paused_pens: int

    @property
    def against_book(self) -> str:
        """Such as "12 fewer than in the book". Empty where there is nothing to compare."""
        if not self.difference:
            return "" if self.difference is None else "as in the book"
        if (
            (seen := self.estimate)
            and seen.extrapolated
            and not (self.off_pens or self.doubtful_pens)
        ):
            return "as near to the book as an estimate can tell"
        more = "more" if self.difference > 0 else "fewer"
        return f"{abs(self.difference)} {more} than in the book"

    @property
    def notes(self) -> dict[str, str]:
        """Such as {"unseen": "44 pens unseen"}."""
        numbers = {
            "off": self.off_pens,
            "doubtful": self.doubtful_pens,
            "unseen": self.unseen_pens,
            "paused": self.paused_pens,
            "without a book": self.pens_without_book,
        }
        return {word: f"{number_of(n, 'pen')} {word}" for word, n in numbers.items() if n}


def standing_of(
    pen: Pen,
    booked: int | None,
    inventory: Inventory,
    trust: Level,
    bias: Bias | None,
    moment: Micros,
    zone: ZoneInfo,
) -> Standing:
    if inventory.state == "paused":
        return Standing(pen.species, booked)
    is_current = inventory.state == "fresh" or _is_resting(pen, inventory, moment, zone)
    if not (is_current and (estimate := inventory.estimate)):
        return Standing(pen.species, booked, concern="unseen")
    concern: Concern | None = None
    if trust == "doubtful":
        concern = "doubtful"
    elif booked is not None and _is_off(estimate, booked, bias):
        concern = "off"
    return Standing(pen.species, booked, estimate, concern)


def worst_first(pen: Standing) -> tuple[int, float, int]:
    """A sort key: the concern, then the difference as a share of the book, then the herd."""
    share = abs(pen.difference or 0) / max(1, pen.booked or 0)
    return _CONCERNS.index(pen.concern), -share, -(pen.booked or 0)


def head_counts(pens: Iterable[Standing]) -> list[HeadCount]:
    """One for each species that the pens have."""
    pens = list(pens)
    groups = ([pen for pen in pens if pen.species == species] for species in get_args(Species))
    return [_head_count(group) for group in groups if group]


def difference_in_period(count: int, booked: Iterable[int | None]) -> int | None:
    """From the nearest number that the book had, as a count may be from before a sale or after."""
    return min((count - each for each in booked if each is not None), key=abs, default=None)


def _is_off(estimate: Estimate, booked: int, bias: Bias | None) -> bool:
    if estimate.extrapolated:
        return book_is_ruled_out([estimate], [booked], booked, bias.factor if bias else 1) is True
    return count_is_off([estimate.count], [booked], booked, bias) is True


def _is_resting(pen: Pen, inventory: Inventory, moment: Micros, zone: ZoneInfo) -> bool:
    """Outside its counting hours, a pen keeps the count from their last hour."""
    hours = CountingHours.parse(pen.counting_hours) or CountingHours()
    if inventory.as_of is None or hours.open_for(moment, zone):
        return False
    is_recent = moment - inventory.as_of < DAY - hours.length + HOUR
    return is_recent and not 0 < hours.open_for(inventory.as_of, zone) < hours.length - HOUR


def _head_count(pens: Sequence[Standing]) -> HeadCount:
    estimates = [pen.estimate for pen in pens if pen.estimate]
    compared = [pen for pen in pens if pen.difference is not None]
    concerns = [pen.concern for pen in pens]
    is_whole = 0 < len(compared) == len(estimates)
    return HeadCount(
        species=pens[0].species,
        estimate=add_up(estimates) if estimates else None,
        booked=sum(pen.booked or 0 for pen in compared) if is_whole else None,
        difference=sum(pen.difference or 0 for pen in compared) if compared else None,
        counted_pens=len(estimates),
        pens_without_book=len(estimates) - len(compared),
        off_pens=concerns.count("off"),
        doubtful_pens=concerns.count("doubtful"),
        unseen_pens=concerns.count("unseen"),
        paused_pens=len(pens) - len(estimates) - concerns.count("unseen"),
    )
