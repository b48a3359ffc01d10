"""Every call of the API as a method. Lists come as iterators, which fetch their pages."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Literal, Self
from zoneinfo import ZoneInfo

from barncount.client import streams
from barncount.client.alerts import Alerts
from barncount.client.audit import Audit
from barncount.client.book import Book
from barncount.client.connection import Connection, stamp
from barncount.client.destinations import Destinations
from barncount.client.houses import Houses
from barncount.client.models import Models
from barncount.client.people import People, role_number
from barncount.client.recounts import Recounts
from barncount.client.sessions import Sessions
from barncount.client.setup import Setup
from barncount.client.training import Training
from barncount.client.unknowns import with_unknowns
from barncount.client.wire import Zones, zone_messages
from barncount.common.limits import refuse_large_image
from barncount.domain.access import Role
from barncount.domain.names import in_natural_order
from barncount.v1 import aggregation_pb2 as aggregation
from barncount.v1 import chickens_pb2, common_pb2, pigs_pb2
from barncount.v1 import farms_pb2 as farms
from barncount.v1 import ingestion_pb2 as ingestion
from barncount.v1 import keys_pb2 as keys
from barncount.v1.aggregation_pb2_grpc import AggregationServiceStub
from barncount.v1.chickens_pb2_grpc import ChickenServiceStub
from barncount.v1.farms_pb2_grpc import FarmServiceStub
from barncount.v1.ingestion_pb2_grpc import IngestionServiceStub
from barncount.v1.keys_pb2_grpc import KeyServiceStub
from barncount.v1.pigs_pb2_grpc import PigServiceStub

_LARGE_PAGE = 1000


class Client:
    """What is not given comes from BARNCOUNT_ADDRESS, _API_KEY, _CA_FILE and _PLAINTEXT.

    It uses TLS, except on loopback. A failure raises `ServiceError`. Threads may share a client,
    but a forked process must make its own. A count that is unknown reads as None.
    """

    def __init__(
        self,
        address: str | None = None,
        api_key: str | None = None,
        *,
        ca_file: str | Path | None = None,
        plaintext: bool | None = None,
        timeout: float = 30,
    ) -> None:
        self.connection = Connection(address, api_key, ca_file, plaintext, timeout)
        self._call, self._pages = self.connection.call, self.connection.pages
        channel = self.connection.channel
        self._farms, self._keys = FarmServiceStub(channel), KeyServiceStub(channel)
        self._pigs, self._chickens = PigServiceStub(channel), ChickenServiceStub(channel)
        self._ingestion = IngestionServiceStub(channel)
        self._aggregation = AggregationServiceStub(channel)
        self.training, self.models = Training(self.connection), Models(self.connection)
        self.people, self.sessions = People(self.connection), Sessions(self.connection)
        self.audit = Audit(self.connection)
        self.recounts, self.setup = Recounts(self.connection), Setup(self.connection)
        self.destinations = Destinations(self.connection)
        self.houses = Houses(self.connection)
        self.book, self.alerts = Book(self.connection), Alerts(self.connection)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.connection.close()

    def apply_farm(
        self, farm: farms.Farm, *, prune: bool = False, validate_only: bool = False
    ) -> farms.ApplyFarmResponse:
        request = farms.ApplyFarmRequest(farm=farm, prune=prune, validate_only=validate_only)
        return self._call(self._farms.ApplyFarm, request)

    def get_farm(self, farm: str) -> farms.Farm:
        return self._call(self._farms.GetFarm, farms.GetFarmRequest(name=farm)).farm

    def zone_of(self, resource: str) -> ZoneInfo:
        """The time zone of a farm, or of the farm that a pen or anything else belongs to."""
        return ZoneInfo(self.get_farm("/".join(resource.split("/")[:2])).time_zone)

    def list_farms(self) -> Iterator[farms.Farm]:
        pages = self._pages(self._farms.ListFarms, farms.ListFarmsRequest())
        found = (farm for page in pages for farm in page.farms)
        yield from sorted(found, key=lambda farm: in_natural_order(farm.name))

    def delete_pen(self, pen: str) -> None:
        self._call(self._farms.DeletePen, farms.DeletePenRequest(name=pen))

    def delete_camera(self, camera: str) -> None:
        self._call(self._farms.DeleteCamera, farms.DeleteCameraRequest(name=camera))

    def camera_states(self, farm: str) -> Iterator[farms.CameraState]:
        request = farms.ListCameraStatesRequest(farm=farm)
        pages = self._pages(self._farms.ListCameraStates, request)
        found = (state for page in pages for state in page.cameras)
        yield from sorted(found, key=lambda state: in_natural_order(state.camera))

    def accept_view(self, camera: str) -> farms.AcceptViewResponse:
        return self._call(self._farms.AcceptView, farms.AcceptViewRequest(camera=camera))

    def create_key(
        self, role: Role, farms: Iterable[str] = (), *, all_farms: bool = False, label: str = ""
    ) -> keys.CreateKeyResponse:
        key = keys.Key(
            role=role_number(role),
            farms=farms,
            all_farms=all_farms,
            label=label,
        )
        return self._call(self._keys.CreateKey, keys.CreateKeyRequest(key=key))

    def own_key(self) -> keys.Key:
        return self._call(self._keys.GetOwnKey, keys.GetOwnKeyRequest()).key

    def list_keys(self) -> Iterator[keys.Key]:
        for page in self._pages(self._keys.ListKeys, keys.ListKeysRequest()):
            yield from page.keys

    def revoke_key(self, name: str) -> None:
        self._call(self._keys.RevokeKey, keys.RevokeKeyRequest(name=name))

    def camera_time_zone(self, camera: str) -> str:
        request = ingestion.GetCameraTimeZoneRequest(camera=camera)
        return self._call(self._ingestion.GetCameraTimeZone, request).time_zone

    def send_frame(
        self, camera: str, capture_time: datetime, image: bytes
    ) -> ingestion.SendFrameResponse:
        refuse_large_image(len(image))
        frame = ingestion.Frame(camera=camera, capture_time=stamp(capture_time), image=image)
        return self._call(self._ingestion.SendFrame, ingestion.SendFrameRequest(frame=frame))

    def send_frames(
        self,
        frames: Iterable[tuple[str, datetime, bytes]],
        *,
        patience: float = 600,
        backfill: bool = False,
    ) -> Iterator[ingestion.StreamFramesResponse]:
        """Send each camera, capture time and image as the answers are read, which come in order.

        It waits out an outage or a full backlog for `patience` seconds. Any other refusal is an
        answer whose `code` is not 0.
        """
        messages = (
            ingestion.Frame(
                camera=camera, capture_time=stamp(moment), image=image, backfill=backfill
            )
            for camera, moment, image in frames
        )
        return streams.send(self.connection, messages, patience)

    def detect_pigs(
        self, image: bytes, zones: Zones | None = None, *, scope: str = "", model: str = ""
    ) -> pigs_pb2.DetectPigsResponse:
        """`scope` is a farm or camera, whose model counts unless another is named."""
        refuse_large_image(len(image))
        request = pigs_pb2.DetectPigsRequest(
            image=image,
            zones=zone_messages(zones),
            scope=scope,
            options=common_pb2.CountOptions(model=model),
        )
        return with_unknowns(self._call(self._pigs.DetectPigs, request))

    def count_chickens(
        self, image: bytes, zones: Zones | None = None, *, scope: str = "", model: str = ""
    ) -> chickens_pb2.CountChickensResponse:
        refuse_large_image(len(image))
        request = chickens_pb2.CountChickensRequest(
            image=image,
            zones=zone_messages(zones),
            scope=scope,
            options=common_pb2.CountOptions(model=model),
        )
        return with_unknowns(self._call(self._chickens.CountChickens, request))

    def pen_inventory(self, pen: str) -> aggregation.PenInventory:
        request = aggregation.GetPenInventoryRequest(pen=pen)
        return with_unknowns(self._call(self._aggregation.GetPenInventory, request).inventory)

    def farm_inventory(self, farm: str) -> aggregation.FarmInventory:
        request = aggregation.GetFarmInventoryRequest(farm=farm)
        return with_unknowns(self._call(self._aggregation.GetFarmInventory, request).inventory)

    def farm_inventories(self) -> Iterator[aggregation.FarmInventory]:
        request = aggregation.ListFarmInventoriesRequest(page_size=20)
        for page in self._pages(self._aggregation.ListFarmInventories, request):
            yield from map(with_unknowns, page.inventories)

    def overview(self, farm: str = "") -> aggregation.GetOverviewResponse:
        """Head counts against the book, and the pens that need attention. By default, all farms."""
        request = aggregation.GetOverviewRequest(farm=farm)
        return with_unknowns(self._call(self._aggregation.GetOverview, request))

    def watch_inventory(
        self, farm: str, *, patience: float = 600
    ) -> Iterator[aggregation.WatchInventoryResponse]:
        """Every pen, and then those that change. After a break it starts with every pen again."""
        return (with_unknowns(each) for each in streams.watch(self.connection, farm, patience))

    def frame_counts(
        self,
        pen: str,
        start: datetime | None = None,
        end: datetime | None = None,
        *,
        newest_first: bool = False,
    ) -> Iterator[aggregation.FrameCount]:
        request = aggregation.ListFrameCountsRequest(
            pen=pen,
            start_time=stamp(start),
            end_time=stamp(end),
            page_size=_LARGE_PAGE,
            newest_first=newest_first,
        )
        for page in self._pages(self._aggregation.ListFrameCounts, request):
            yield from map(with_unknowns, page.counts)

    def period_counts(
        self,
        pen: str,
        period: Literal["hour", "day"],
        start: datetime | None = None,
        end: datetime | None = None,
    ) -> Iterator[aggregation.PeriodCount]:
        request = aggregation.ListPeriodCountsRequest(
            pen=pen,
            period=aggregation.Period.Value(f"PERIOD_{period.upper()}"),
            start_time=stamp(start),
            end_time=stamp(end),
            page_size=_LARGE_PAGE,
        )
        for page in self._pages(self._aggregation.ListPeriodCounts, request):
            yield from map(with_unknowns, page.counts)

    def pen_days(
        self, farm: str, start: datetime | None = None, end: datetime | None = None
    ) -> Iterator[aggregation.PenDay]:
        """Every pen of the farm on every day, even where it was not seen."""
        request = aggregation.ListPenDaysRequest(
            farm=farm, start_time=stamp(start), end_time=stamp(end), page_size=_LARGE_PAGE
        )
        for page in self._pages(self._aggregation.ListPenDays, request):
            yield from map(with_unknowns, page.days)

    def typical_frames(
        self, pen: str, start: datetime, end: datetime
    ) -> list[aggregation.FrameCount]:
        """For each view, the frame that best shows the count of that hour or day."""
        request = aggregation.GetTypicalFramesRequest(
            pen=pen, start_time=stamp(start), end_time=stamp(end)
        )
        found = self._call(self._aggregation.GetTypicalFrames, request)
        return [with_unknowns(count) for count in found.counts]

    def picture(
        self,
        camera: str,
        capture_time: datetime,
        *,
        overlay: bool = False,
        second_opinion: bool = False,
    ) -> bytes:
        request = aggregation.GetPictureRequest(
            camera=camera,
            capture_time=stamp(capture_time),
            overlay=overlay,
            second_opinion=second_opinion,
        )
        return self._call(self._aggregation.GetPicture, request).image
