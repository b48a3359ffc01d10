"""What a farm's gateway reports, and what it is told."""

from sqlalchemy import Connection, select, update

from barncount.client.wire import micros, timestamp
from barncount.common.text import printable
from barncount.domain.times import CLOCK_SLACK, now
from barncount.server.store.database import Database
from barncount.server.store.lookup import find_farm
from barncount.server.store.schema.columns import LIVE
from barncount.server.store.schema.farms import cameras
from barncount.server.store.schema.frames import frames, results
from barncount.v1 import ingestion_pb2 as pb

_RECENT_FRAMES, _MAX_FAULT = 30, 200


def take_report(
    database: Database, farm: str, request: pb.ReportGatewayRequest
) -> pb.ReportGatewayResponse:
    error = micros(request.gateway_time) - now()
    reported = {"reported_at": now(), "clock_error": error if abs(error) > CLOCK_SLACK else 0}
    with database.read() as connection:
        own = select(cameras).filter_by(farm_id=find_farm(connection, farm).id, removed=False)
        known = [row for row in connection.execute(own) if row.name in request.faults]
        pixels = {row.name: area for row in known if (area := _counted_pixels(connection, row.id))}
    with database.write() as connection:
        for row in known:
            fault = printable(request.faults[row.name])[:_MAX_FAULT] or None
            pushed = update(cameras).filter_by(id=row.id, sealed_url=None)
            connection.execute(pushed.values(fault=fault, **reported))
    unknown = sorted(request.faults.keys() - {row.name for row in known})
    return pb.ReportGatewayResponse(
        server_time=timestamp(now()), counted_pixels=pixels, unknown_cameras=unknown
    )


def _counted_pixels(connection: Connection, camera_id: int) -> int:
    recent = select(results.c.options).join(frames, frames.c.id == results.c.frame_id)
    recent = recent.where(frames.c.camera_id == camera_id, results.c.pass_id == LIVE)
    found = connection.scalars(recent.order_by(frames.c.captured_at.desc()).limit(_RECENT_FRAMES))
    return max((int(options.get("pixels", 0)) for options in found), default=0)
