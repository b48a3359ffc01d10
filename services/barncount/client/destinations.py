"""`Client.destinations`: where alerts and daily summaries are sent."""

from collections.abc import Iterable, Iterator

from barncount.client.connection import Connection
from barncount.v1 import destinations_pb2 as pb
from barncount.v1.destinations_pb2_grpc import DestinationServiceStub


class Destinations:
    def __init__(self, connection: Connection) -> None:
        self._connection, self._stub = connection, DestinationServiceStub(connection.channel)
        self._call = connection.call

    def create(
        self,
        url: str,
        farms: Iterable[str] = (),
        *,
        label: str = "",
        alerts: bool = True,
        summary_hour: int | None = None,
    ) -> pb.Destination:
        """Without farms, it is for all that the caller manages."""
        wanted = pb.Destination(farms=farms, label=label, alerts=alerts, summary_hour=summary_hour)
        request = pb.CreateDestinationRequest(destination=wanted, url=url)
        return self._call(self._stub.CreateDestination, request).destination

    def of(self, farm: str = "") -> Iterator[pb.Destination]:
        request = pb.ListDestinationsRequest(farm=farm)
        for page in self._connection.pages(self._stub.ListDestinations, request):
            yield from page.destinations

    def update(
        self, name: str, *, label: str, alerts: bool, summary_hour: int | None
    ) -> pb.Destination:
        wanted = pb.Destination(name=name, label=label, alerts=alerts, summary_hour=summary_hour)
        request = pb.UpdateDestinationRequest(destination=wanted)
        return self._call(self._stub.UpdateDestination, request).destination

    def test(self, name: str, *, summary: bool = False) -> None:
        """Raises `ServiceError` with the reason, unless the message was accepted."""
        request = pb.TestDestinationRequest(name=name, summary=summary)
        self._call(self._stub.TestDestination, request)

    def delete(self, name: str) -> None:
        self._call(self._stub.DeleteDestination, pb.DeleteDestinationRequest(name=name))
