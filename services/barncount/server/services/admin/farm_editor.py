"""Changes to farms within one transaction, each checked and recorded."""

from typing import Literal

from sqlalchemy import Connection

from barncount.common.errors import ServiceError
from barncount.domain import names
from barncount.domain.access import Grant
from barncount.domain.checks import check_farm
from barncount.domain.farm import Change, Farm, changes, children, merge
from barncount.domain.measuring import measured
from barncount.domain.setup_words import sentence_of, warnings_about
from barncount.server.store.audit import note
from barncount.server.store.farms import load_farm, lock_farm, rename, save_farm
from barncount.server.store.lookup import farms_after, find_farm, not_found
from barncount.server.store.vault import Vault

_ALL = 2**31 - 1


class Editor:
    def __init__(self, connection: Connection, vault: Vault, grant: Grant, preview: bool) -> None:
        self._connection, self._vault, self._grant = connection, vault, grant
        self._preview = preview
        self.changes: list[Change] = []
        self.unlisted: list[str] = []
        self.warnings: list[str] = []

    def farm_names(self) -> list[str]:
        return [farm.name for farm in farms_after(self._connection, self._grant.farms, "", _ALL)]

    def open(self, farm: str) -> Farm | None:
        """Lock it and read it. Open several in the order of their names, or two edits deadlock."""
        existed = lock_farm(self._connection, farm)
        return load_farm(self._connection, farm, self._vault) if existed else None

    def open_with(self, farm: str, kind: names.Kind, name: str) -> Farm:
        stored, resource = self.open(farm), names.child_name(farm, kind, name)
        if stored is None or resource not in children(stored):
            raise not_found(resource)
        return stored

    def apply(self, stored: Farm | None, wanted: Farm, prune: bool) -> None:
        farm = merge(stored, wanted, prune)
        self.save(stored, farm)
        self.unlisted += sorted(children(farm).keys() - children(wanted).keys())
        self.warnings += (f"{farm.name}: {text}" for text in warnings_about(farm, stored))

    def save(self, stored: Farm | None, farm: Farm) -> None:
        check_farm(farm := measured(farm, stored))
        before, made = stored or Farm(farm.name, "UTC"), list(changes(stored, farm))
        self.changes += made
        if not self._preview:
            save_farm(self._connection, before, farm, self._vault, who=self._grant.who)
            farm_id = find_farm(self._connection, farm.name).id
            for change in made:
                note(self._connection, self._grant, farm_id, sentence_of(**vars(change)))

    def rename(self, kind: Literal["pen", "camera"], farm: str, old: str, new: str) -> None:
        stored, new = self.open_with(farm, kind, old), names.clean_name(new, kind)
        if names.child_name(farm, kind, new) in children(stored):
            raise ServiceError("ALREADY_EXISTS", f"the farm has a {kind} {new} already")
        row = find_farm(self._connection, farm)
        rename(self._connection, row, kind, old, new)
        note(self._connection, self._grant, row.id, f"Renamed {kind} {old} to {new}")
