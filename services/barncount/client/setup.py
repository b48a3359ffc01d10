"""Setting up many farms at once, and correcting pens and cameras."""

from collections.abc import Iterable
from pathlib import Path

from barncount.client.connection import Connection
from barncount.client.farm_file import read_farm_file
from barncount.common.spreadsheet import MAX_SHEET_BYTES
from barncount.common.text import printable
from barncount.v1 import farms_pb2 as pb
from barncount.v1.farms_pb2_grpc import FarmServiceStub

_SPREADSHEETS = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods")


class Setup:
    def __init__(self, connection: Connection) -> None:
        self._call, self._stub = connection.call, FarmServiceStub(connection.channel)

    def apply(
        self,
        farms: Iterable[pb.Farm] = (),
        spreadsheets: Iterable[pb.Spreadsheet] = (),
        *,
        prune: bool = False,
        validate_only: bool = False,
    ) -> pb.ApplyFarmsResponse:
        """All of them or none."""
        request = pb.ApplyFarmsRequest(
            farms=farms, spreadsheets=spreadsheets, prune=prune, validate_only=validate_only
        )
        return self._call(self._stub.ApplyFarms, request)

    def apply_files(
        self, paths: Iterable[str | Path], *, prune: bool = False, validate_only: bool = False
    ) -> pb.ApplyFarmsResponse:
        """Spreadsheets and farm files, told apart by the ends of their names."""
        farms, spreadsheets = [], []
        for path in map(Path, paths):
            if path.suffix.lower() in _SPREADSHEETS:
                with path.open("rb") as file:
                    content = file.read(MAX_SHEET_BYTES + 1)
                name = printable(str(path))
                spreadsheets.append(pb.Spreadsheet(file_name=name, content=content))
            else:
                farms.append(read_farm_file(path))
        return self.apply(farms, spreadsheets, prune=prune, validate_only=validate_only)

    def rename_pen(self, pen: str, new_id: str) -> None:
        self._call(self._stub.RenamePen, pb.RenamePenRequest(name=pen, new_id=new_id))

    def rename_camera(self, camera: str, new_id: str) -> None:
        self._call(self._stub.RenameCamera, pb.RenameCameraRequest(name=camera, new_id=new_id))

    def try_camera(self, farm: str, url: str) -> bytes:
        """One JPEG from that address."""
        return self._call(self._stub.TryCamera, pb.TryCameraRequest(farm=farm, url=url)).image
