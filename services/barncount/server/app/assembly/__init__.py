"""The services, by the names under which they are deployed."""

from collections.abc import Callable
from functools import partial

from barncount.server.app.assembly import (
    aggregation,
    alerts,
    counting,
    ingestion,
    recounts,
    training,
)
from barncount.server.app.assembly.parts import Assembly, Backends

SERVICES: dict[str, Callable[[Backends], Assembly]] = {
    "ingestion": ingestion.assemble,
    "pigs": partial(counting.assemble, "pig"),
    "chickens": partial(counting.assemble, "chicken"),
    "aggregation": aggregation.assemble,
    "alerts": alerts.assemble,
    "training": training.assemble,
    "recounts": recounts.assemble,
}
