"""The aggregation service."""

from functools import partial

from barncount.common.background import Loop
from barncount.server.app.assembly.parts import Assembly, Backends
from barncount.server.queue import notifications
from barncount.server.services.aggregation.gauges import measure_estate, measure_work
from barncount.server.services.aggregation.rollups import keep_up
from barncount.server.services.aggregation.service import AggregationService
from barncount.server.services.aggregation.watching import Watchers
from barncount.server.services.houses.service import HouseService


def assemble(on: Backends) -> Assembly:
    watchers = Watchers(on.database)
    houses = HouseService(on.database, on.objects)
    gauges = [
        Loop("work gauges", partial(measure_work, on.database), rest=10),
        Loop("estate gauges", partial(measure_estate, on.database, on.registry), rest=60),
    ]
    return Assembly(
        [AggregationService(on.database, on.objects, watchers), houses],
        [
            notifications.listener(on.redis, notifications.PENS_CHANGED, watchers.hear),
            # A reader refreshes the hours that it asks for; this only keeps that quick.
            Loop("rollups", partial(keep_up, on.database), rest=15),
            *(gauges if on.settings.metrics_port else []),
        ],
    )
