"""Which version serves where: a camera's own, or else its farm's, or else the default."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select

from barncount.domain.species import Species
from barncount.domain.times import now
from barncount.server.store.database import lock
from barncount.server.store.models import Version
from barncount.server.store.schema import EVERY, promotions


class Target(NamedTuple):
    farm_id: int = EVERY
    camera_id: int = EVERY


class Promoted(dict[tuple[Target, Species], int]):
    """The id of each target's model."""

    def serving(self, target: Target, species: Species) -> int | None:
        """None where it is the release's starter."""
        chain = (target, Target(target.farm_id), Target())
        return next((self[each, species] for each in chain if (each, species) in self), None)


def promoted(connection: Connection, farm_ids: Collection[int] | None = None) -> Promoted:
    """What is in force for these farms and by default, or for all."""
    query = select(promotions).order_by(promotions.c.id)
    if farm_ids is not None:
        query = query.where(promotions.c.farm_id.in_([EVERY, *farm_ids]))
    rows = connection.execute(query)
    return Promoted({(Target(r.farm_id, r.camera_id), r.species): r.model_id for r in rows})


def lock_promotions(connection: Connection) -> None:
    lock(connection, "promotions")


def promote(connection: Connection, targets: Iterable[Target], version: Version) -> None:
    """One promotion, which one rollback undoes. Promoting what is there already is none."""
    lock_promotions(connection)
    moment, species = now(), version.record.species
    for target in targets:
        if promoted(connection, [target.farm_id]).get((target, species)) != version.id:
            row = {"species": species, "model_id": version.id, "made_at": moment}
            connection.execute(insert(promotions).values(**target._asdict(), **row))


def roll_back(connection: Connection, target: Target) -> list[tuple[Target, Species]]:
    """Returns what changed."""
    lock_promotions(connection)
    within: list[ColumnElement[bool]] = [promotions.c.farm_id == target.farm_id]
    if target.camera_id != EVERY:
        within.append(promotions.c.camera_id == target.camera_id)
    newest = connection.scalar(select(func.max(promotions.c.id)).where(*within))
    moment = connection.scalar(select(promotions.c.made_at).filter_by(id=newest))
    last = delete(promotions).where(*within, promotions.c.made_at == moment)
    rows = connection.execute(last.returning(promotions))
    return [(Target(row.farm_id, row.camera_id), row.species) for row in rows]
