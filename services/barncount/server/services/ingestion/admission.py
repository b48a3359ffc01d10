"""Which frames of a group are accepted. One query finds out what is needed for them all."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, Connection, Text, exists, func, select

from barncount.cameras.shot import Shot
from barncount.common.errors import BarncountError, ServiceError
from barncount.common.limits import refuse_large_image
from barncount.common.text import printable
from barncount.domain.names import camera_name
from barncount.domain.times import FOREVER, HOUR, MAX_AHEAD, Micros, now, to_datetime
from barncount.server.store import backlog
from barncount.server.store.backlog import Lane
from barncount.server.store.bulk import listed_rows
from barncount.server.store.frames import Frame, frame_at_or_before
from barncount.server.store.lookup import not_found
from barncount.server.store.packs import hour_of
from barncount.server.store.schema.farms import cameras, farms, views
from barncount.server.store.schema.frames import expiry_clock, frames, packs
from barncount.vision.picture import check_header

_sent = listed_rows("sent", farm=Text, camera=Text, moment=BigInteger)
_earlier = frames.alias()
_before = (
    select(_earlier.c.id)
    .where(_earlier.c.camera_id == cameras.c.id, _earlier.c.captured_at <= _sent.c.moment)
    .order_by(_earlier.c.captured_at.desc())
    .limit(1)
    .correlate(cameras, _sent)
)
_species = select(views.c.species).where(
    views.c.camera_id == cameras.c.id,
    (views.c.revision == 1) | (views.c.since <= _sent.c.moment),  # As `ViewRevision.covers`.
    views.c.until > _sent.c.moment,
)
_pack_between = exists().where(
    packs.c.camera_id == cameras.c.id,
    packs.c.hour.between(hour_of(func.coalesce(frames.c.captured_at, 0)), _sent.c.moment),
)
_FACTS = (
    select(_sent, cameras.c.id, cameras.c.farm_id, _pack_between)
    .add_columns(_species.order_by(views.c.id).limit(1).scalar_subquery())
    .add_columns(select(expiry_clock.c.forgotten_before).scalar_subquery(), frames)
    .join_from(_sent, farms, farms.c.name == _sent.c.farm)
    .join(cameras, (cameras.c.farm_id == farms.c.id) & (cameras.c.name == _sent.c.camera))
    .outerjoin(frames, frames.c.id == _before.scalar_subquery())
    .where(~cameras.c.removed)
)


class Sent(NamedTuple):
    farm: str
    camera: str
    shot: Shot
    late: bool

    @property
    def key(self) -> tuple[str, str, Micros]:
        """A time that the database can't hold must not fail the query of its whole group."""
        return self.farm, self.camera, min(max(self.shot.captured_at, 0), FOREVER)


class _Facts(NamedTuple):
    camera_id: int
    farm_id: int
    is_near_a_pack: bool
    species: Any
    """None where it had no view."""
    forgotten_before: Micros
    before: Frame | None
    """The camera's last row at or before that time."""


class Admission:
    def __init__(self, connection: Connection, group: Sequence[Sent], max_backlog: int) -> None:
        self._connection, self._max_backlog = connection, max_backlog
        self._facts = {
            row[:3]: _Facts._make((*row[3:8], row[8] and Frame(*row[8:])))
            for row in connection.execute(_FACTS, {"sent": [sent.key for sent in group]})
        }
        known = ((self._facts[sent.key], sent) for sent in group if sent.key in self._facts)
        lanes = {Lane(facts.farm_id, facts.species, s.late) for facts, s in known if facts.species}
        self._turns = backlog.turns_of(connection, lanes)
        self._length = cache(partial(backlog.lane_length, connection))
        self._added: dict[Lane, int] = defaultdict(int)
        self._admitted: dict[int, list[Frame]] = defaultdict(list)
        self.refusals: dict[int, str] = {}
        """For each camera that sent a faulty frame, what was wrong with it."""

    def admit(self, sent: Sent) -> tuple[Frame, Lane] | None:
        """None for a frame that is stored already."""
        shot, name = sent.shot, camera_name(sent.farm, sent.camera)
        if not (facts := self._facts.get(sent.key)):
            raise not_found(name)
        camera, before = facts.camera_id, facts.before
        try:
            _check(shot, facts.forgotten_before)
        except BarncountError as error:
            self.refusals[camera] = printable(str(error))
            raise
        digest = hashlib.sha256(shot.image).digest()[:16]
        if facts.is_near_a_pack:
            before = frame_at_or_before(self._connection, camera, shot.captured_at)
        if before and before.captured_at == shot.captured_at:
            if before.digest == digest:
                return None
            raise ServiceError("ALREADY_EXISTS", f"{name} has another picture at that time")
        if not facts.species:
            raise ServiceError("FAILED_PRECONDITION", f"{name} viewed no pen at that time")
        lane = Lane(facts.farm_id, facts.species, sent.late)
        room = self._max_backlog - self._added[lane]
        if self._turns[lane].span >= room and self._length(lane) >= room:  # Counting is slower.
            raise ServiceError("RESOURCE_EXHAUSTED", "the farm's backlog is full; send it later")
        self._added[lane] += 1

        earlier = [before, *self._admitted[camera]]
        frame = _frame(camera, shot, digest, [each for each in earlier if each])
        self._admitted[camera].append(frame)
        return frame, lane


def _frame(camera_id: int, shot: Shot, digest: bytes, others: list[Frame]) -> Frame:
    fingerprint = int.from_bytes(digest[:7]) if shot.fingerprint is None else shot.fingerprint
    earlier = (other for other in others if other.captured_at < shot.captured_at)
    previous = max(earlier, key=lambda other: other.captured_at, default=None)
    is_still = previous and previous.fingerprint == fingerprint
    since = previous.still_since if previous and is_still else shot.captured_at
    repeated = previous is not None and previous.digest == digest
    return Frame(0, camera_id, shot.captured_at, now(), digest, fingerprint, since, repeated)


def _check(shot: Shot, forgotten_before: Micros) -> None:
    if shot.captured_at <= 0:
        raise ServiceError("INVALID_ARGUMENT", "the frame needs a capture time after 1970")
    if shot.captured_at > now() + MAX_AHEAD:
        raise ServiceError(
            "OUT_OF_RANGE",
            f"the capture time {to_datetime(shot.captured_at):%Y-%m-%d %H:%M:%S} UTC is over "
            "five minutes ahead; check the sender's clock and time zone",
        )
    # A farm's hour may start in the hour before, in UTC.
    if forgotten_before and shot.captured_at < (first := forgotten_before + HOUR):
        raise ServiceError(
            "OUT_OF_RANGE",
            f"frames are not kept from before {to_datetime(first):%Y-%m-%d %H:%M} UTC",
        )
    refuse_large_image(len(shot.image))
    check_header(shot.image)
