"""`Client.houses`: where a chicken pen's birds are, and how much they move."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Literal, TypeAlias

from barncount.client.connection import Connection, stamp
from barncount.client.unknowns import with_unknowns
from barncount.common.errors import ServiceError
from barncount.domain.names import parse_child
from barncount.v1 import aggregation_pb2, common_pb2, farms_pb2
from barncount.v1 import houses_pb2 as pb
from barncount.v1.farms_pb2_grpc import FarmServiceStub
from barncount.v1.houses_pb2_grpc import HouseServiceStub

Period: TypeAlias = Literal["hour", "day"]


class Houses:
    def __init__(self, connection: Connection) -> None:
        self._connection, self._stub = connection, HouseServiceStub(connection.channel)
        self._farms, self._call = FarmServiceStub(connection.channel), connection.call

    def periods(
        self,
        pen: str,
        period: Period,
        start: datetime | None = None,
        end: datetime | None = None,
        *,
        page_size: int = 0,
    ) -> Iterator[pb.HousePeriod]:
        request = pb.ListHousePeriodsRequest(
            pen=pen,
            period=_period(period),
            start_time=stamp(start),
            end_time=stamp(end),
            page_size=page_size,
        )
        for page in self._connection.pages(self._stub.ListHousePeriods, request):
            yield from map(with_unknowns, page.periods)

    def floor_map(
        self,
        pen: str,
        camera: str,
        period: Period = "hour",
        time: datetime | None = None,
        *,
        draw: bool = False,
    ) -> pb.GetFloorMapResponse:
        """Without a time, of the camera's latest hour or day."""
        request = pb.GetFloorMapRequest(
            pen=pen, camera=camera, period=_period(period), time=stamp(time), draw=draw
        )
        return self._call(self._stub.GetFloorMap, request)

    def measure(
        self,
        camera: str,
        corners: Sequence[tuple[float, float]] = (),
        width_m: float = 0,
        length_m: float = 0,
    ) -> tuple[farms_pb2.Farm, farms_pb2.Camera]:
        """Give a camera its rectangle, and return it with its farm. Without one, it is removed."""
        farm, changed = self._find(camera)
        houses = {pen.id for pen in farm.pens if pen.species == common_pb2.SPECIES_CHICKEN}
        if corners and not any(view.pen in houses for view in changed.views):
            raise ServiceError("FAILED_PRECONDITION", f"camera {changed.id} sees no chicken pen")
        points = [common_pb2.Point(x=x, y=y) for x, y in corners]
        rectangle = farms_pb2.Rectangle(corners=points, width_m=width_m, length_m=length_m)
        changed.rectangle.CopyFrom(rectangle)
        changed.ClearField("views")  # Which keeps them.
        wanted = farms_pb2.Farm(name=farm.name, cameras=[changed])
        self._call(self._farms.ApplyFarm, farms_pb2.ApplyFarmRequest(farm=wanted))
        return self._find(camera)

    def _find(self, camera: str) -> tuple[farms_pb2.Farm, farms_pb2.Camera]:
        farm_name, name = parse_child(camera, "camera")
        request = farms_pb2.GetFarmRequest(name=f"farms/{farm_name}")
        farm = self._call(self._farms.GetFarm, request).farm
        if not (found := [each for each in farm.cameras if each.id == name]):
            raise ServiceError("NOT_FOUND", f"there is no {camera}")
        return farm, found[0]


def _period(period: Period) -> aggregation_pb2.Period.ValueType:
    return aggregation_pb2.Period.Value(f"PERIOD_{period.upper()}")
