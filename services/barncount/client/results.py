"""A picture's result and marks, as messages and back. Unlike `wire`, this loads OpenCV."""

from typing import Any

import numpy as np

from barncount.client.connection import Connection
from barncount.client.wire import STATUSES
from barncount.common.fields import optional
from barncount.common.limits import refuse_large_image
from barncount.domain.species import Species
from barncount.inference.marks import Boxes, Density, Marks, Range
from barncount.inference.result import Result
from barncount.v1 import common_pb2
from barncount.v1.chickens_pb2 import CountChickensRequest, DensityMap
from barncount.v1.chickens_pb2_grpc import ChickenServiceStub
from barncount.v1.common_pb2 import PictureCount
from barncount.v1.pigs_pb2 import Box, DetectPigsRequest
from barncount.v1.pigs_pb2_grpc import PigServiceStub

_CALLS: dict[Species, tuple[Any, str, Any]] = {
    "pig": (PigServiceStub, "DetectPigs", DetectPigsRequest),
    "chicken": (ChickenServiceStub, "CountChickens", CountChickensRequest),
}


def count_remotely(connection: Connection, species: Species, **request: Any) -> Result:
    """`request` has the fields that DetectPigsRequest and CountChickensRequest share."""
    refuse_large_image(len(request["image"]))
    stub, method, message = _CALLS[species]
    response = connection.call(getattr(stub(connection.channel), method), message(**request))
    summary: PictureCount = response.result
    is_counted = summary.HasField("count")
    return Result(
        status="ok" if is_counted else "unusable",
        reason=summary.reason or None,
        count=optional(summary, "count"),
        low=optional(summary, "low"),
        high=optional(summary, "high"),
        fractional_count=optional(summary, "fractional_count"),
        scale=optional(summary, "scale"),
        width=summary.width,
        height=summary.height,
        model=summary.model,
        zones=dict(summary.zones),
        zone_ranges={
            name: Range(each.low, each.high) for name, each in summary.zone_ranges.items()
        },
        marks=read_marks(species, response) if is_counted else None,
    )


def result_fields(result: Result) -> dict[str, Any]:
    """The fields of a DetectPigsResponse or a CountChickensResponse."""
    summary = PictureCount(
        status=STATUSES["unusable" if result.count is None else "counted"],
        reason=result.reason or "",
        count=result.count,
        low=result.low,
        high=result.high,
        fractional_count=result.fractional_count,
        scale=result.scale,
        zones={name: count for name, count in result.zones.items() if count is not None},
        zone_ranges={
            name: common_pb2.Range(**each._asdict())
            for name, each in result.zone_ranges.items()
            if each
        },
        width=result.width or 0,
        height=result.height or 0,
        model=result.model,
    )
    return {"result": summary} | (marks_field(result.marks) if result.marks else {})


def marks_field(marks: Marks) -> dict[str, Any]:
    """A message's `boxes` or its `density`."""
    if isinstance(marks, Density):
        rows, columns = marks.values.shape
        birds = marks.values.ravel().tolist()
        return {"density": DensityMap(rows=rows, columns=columns, birds=birds)}
    boxes = marks.values.tolist()
    return {"boxes": [Box(x1=x1, y1=y1, x2=x2, y2=y2, score=s) for x1, y1, x2, y2, s in boxes]}


def read_marks(species: Species, message: Any) -> Marks:
    if species == Density.species:
        grid = message.density
        return Density(np.array(grid.birds).reshape(grid.rows, grid.columns))
    return Boxes(np.reshape([(b.x1, b.y1, b.x2, b.y2, b.score) for b in message.boxes], (-1, 5)))
