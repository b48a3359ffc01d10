"""Many farms, from descriptions and spreadsheets. One fault anywhere refuses them all."""

from collections import defaultdict

from barncount.cameras.address import AddressRule
from barncount.common.errors import ServiceError
from barncount.common.spreadsheet import Faults, read_sheet
from barncount.domain import names
from barncount.domain.access import Grant
from barncount.domain.farm import Farm
from barncount.domain.setup_rows import COLUMNS, SetupRow, read_row
from barncount.domain.setup_sheet import SheetFarm, check_spellings
from barncount.server.services.admin.farm_editor import Editor
from barncount.server.services.admin.farm_messages import check_url, read_farm
from barncount.v1 import farms_pb2 as pb

# They are saved in one transaction, which must end well within a call's deadline.
MAX_FARMS, MAX_SPREADSHEETS, MAX_ROWS = 1000, 100, 10_000


class SetupFiles:
    """Reading is done first, so that the database is not held meanwhile."""

    def __init__(self, request: pb.ApplyFarmsRequest, grant: Grant, rule: AddressRule) -> None:
        self.warnings: list[str] = []
        self._faults, self._grant, self._rule = Faults(), grant, rule
        self._rows: dict[str, list[SetupRow]] = defaultdict(list)
        self._described: dict[str, Farm] = {}
        _limit(len(request.spreadsheets), MAX_SPREADSHEETS, "spreadsheets")
        for spreadsheet in request.spreadsheets:
            self._read(spreadsheet)
        _limit(len(request.farms) + len(self._rows), MAX_FARMS, "farms")
        for message in request.farms:
            name = grant.farm(message.name)
            with self._faults.at(name):
                if name in self._described or name in self._rows:
                    raise ValueError("a farm that is in a farm file can't be in another file too")
                self._described[name] = read_farm(message, name, rule)

    def apply(self, editor: Editor, prune: bool) -> None:
        places = {farm: rows[0].place for farm, rows in self._rows.items()}
        check_spellings("farm", places, editor.farm_names(), self._faults)
        self._faults.raise_any()
        edits: list[tuple[Farm | None, Farm, list[str]]] = []
        for name in sorted(self._rows.keys() | self._described.keys()):
            stored = editor.open(name)
            if name in self._described:
                edits.append((stored, self._described[name], []))
            else:
                sheet = SheetFarm(self._rows[name], stored, self._faults)
                edits.append((stored, sheet.farm(prune), sheet.unlisted()))
                self.warnings += (f"{name}: {text}" for text in sheet.warnings)
        self._faults.raise_any()
        for stored, wanted, unlisted in edits:
            with self._faults.at(wanted.name):
                editor.apply(stored, wanted, prune)
            editor.unlisted += [] if prune else unlisted
        self._faults.raise_any()

    def _read(self, spreadsheet: pb.Spreadsheet) -> None:
        file = spreadsheet.file_name[-80:] or "the spreadsheet"
        sheet = read_sheet(spreadsheet.content, file, ("farm", "pen"), COLUMNS)
        _limit(len(sheet.rows) + sum(map(len, self._rows.values())), MAX_ROWS, "rows")
        if not sheet.rows:
            self._faults.add(file, "it has no rows under its headings")
        if sheet.ignored:
            self.warnings.append(f"{file}: these columns are not read: {', '.join(sheet.ignored)}")
        for cells in sheet.rows:
            with self._faults.at(cells.place):
                row = read_row(cells)
                self._grant.farm(names.farm_name(row.farm))
                if url := row.values.get("url"):
                    check_url(url, self._rule, f"camera {row.camera}")
                self._rows[row.farm].append(row)


def _limit(number: int, limit: int, things: str) -> None:
    if number > limit:
        raise ServiceError("INVALID_ARGUMENT", f"apply at most {limit:,} {things} at once")
