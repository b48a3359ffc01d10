"""Which version serves where: a camera's own, or else its farm's, or else the default.

Each target's newest row is in force. A farm's row with the time `KEPT` is no promotion: it keeps
the farm on an earlier starter. It applies only in place of the release's starter, and no rollback
removes it.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select

from barncount.domain.species import Species
from barncount.domain.times import Micros, now
from barncount.server.store.database import lock
from barncount.server.store.models import Version
from barncount.server.store.schema.columns import EVERY
from barncount.server.store.schema.models import promotions

KEPT: Micros = 0


class Target(NamedTuple):
    """A camera, a farm, or with neither id the default."""

    farm_id: int = EVERY
    camera_id: int = EVERY


class InForce(dict[tuple[Target, Species], int]):
    """The id of each target's model."""

    def serving(self, target: Target, species: Species) -> int:
        chain = (target, Target(target.farm_id), Target())
        return next(self[each, species] for each in chain if (each, species) in self)


def in_force(
    connection: Connection,
    farm_ids: Collection[int] | None,
    defaults: Mapping[Species, Version],
    starters: Collection[Version],
) -> InForce:
    """For these farms, or for all. `defaults` serve where nothing is promoted."""
    query = select(promotions).order_by(promotions.c.id)
    if farm_ids is not None:
        query = query.where(promotions.c.farm_id.in_([EVERY, *farm_ids]))
    rows = connection.execute(query).all()
    on_starter = {species for species, version in defaults.items() if version in starters}
    on_starter -= {row.species for row in rows if row.farm_id == EVERY}
    found = InForce({(Target(), species): version.id for species, version in defaults.items()})
    for row in rows:
        if row.made_at != KEPT or row.species in on_starter:
            found[Target(row.farm_id, row.camera_id), row.species] = row.model_id
    return found


def lock_promotions(connection: Connection) -> None:
    lock(connection, "promotions")


def promote(
    connection: Connection, targets: Iterable[Target], version: Version, at: Micros | None = None
) -> None:
    """One rollback undoes it on all the targets. A target that has the version is left alone."""
    lock_promotions(connection)
    species, moment = version.record.species, now() if at is None else at
    made = select(promotions.c.model_id).where(promotions.c.made_at != KEPT)
    for target in targets:
        place = {**target._asdict(), "species": species}
        last = made.filter_by(**place).order_by(promotions.c.id.desc()).limit(1)
        if connection.scalar(last) != version.id:
            connection.execute(
                insert(promotions).values(**place, model_id=version.id, made_at=moment)
            )


def roll_back(connection: Connection, target: Target) -> list[tuple[Target, Species]]:
    """Undo the last promotion, which for a farm may be to its cameras. Returns what changed."""
    lock_promotions(connection)
    within: list[ColumnElement[bool]] = [
        promotions.c.farm_id == target.farm_id,
        promotions.c.made_at != KEPT,
    ]
    if target.camera_id != EVERY:
        within.append(promotions.c.camera_id == target.camera_id)
    newest = connection.scalar(select(func.max(promotions.c.id)).where(*within))
    moment = connection.scalar(select(promotions.c.made_at).filter_by(id=newest))
    last = delete(promotions).where(*within, promotions.c.made_at == moment)
    rows = connection.execute(last.returning(promotions))
    return [(Target(row.farm_id, row.camera_id), row.species) for row in rows]
