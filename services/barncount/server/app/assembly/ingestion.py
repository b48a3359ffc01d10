"""The ingestion service, with farms and keys."""

from barncount.common.background import Loop
from barncount.domain.times import DAY
from barncount.server.app.assembly.parts import Assembly, Backends
from barncount.server.app.assembly.people import people_services
from barncount.server.services.admin.farms import FarmService
from barncount.server.services.admin.keys import KeyService
from barncount.server.services.ingestion.holding import Holding
from barncount.server.services.ingestion.intake import Intake
from barncount.server.services.ingestion.packing import Packer
from barncount.server.services.ingestion.pulling import Puller
from barncount.server.services.ingestion.retention import REST_SECONDS, Expiry
from barncount.server.services.ingestion.service import IngestionService
from barncount.server.store.objects import mark

_PACKING_REST_SECONDS = 600


def assemble(on: Backends) -> Assembly:
    settings, (vault, rule) = on.settings, on.vault_and_rule()
    mark(on.objects)
    intake = Intake(on.database, on.objects, on.redis, settings.max_backlog)
    holding = Holding(on.database, intake, int(settings.pull_buffer_mb * 2**20))
    puller = Puller(on.database, intake, holding, vault, rule, settings.lease_seconds)
    expiry = Expiry(on.database, on.objects, int(settings.picture_days * DAY))
    frame_days = settings.frame_days and max(settings.frame_days, settings.picture_days)
    packer = Packer(on.database, int(frame_days * DAY) if frame_days else None)

    def expire() -> bool:
        return expiry.step() if puller.is_first() else expiry.pass_turn()

    upkeep = [
        Loop("picture expiry", expire, REST_SECONDS),
        Loop("packing", lambda: puller.is_first() and packer.step(), _PACKING_REST_SECONDS),
    ]
    return Assembly(
        [
            IngestionService(on.database, intake),
            FarmService(on.database, vault, rule, puller.cameras_changed),
            KeyService(on.database),
            *people_services(on),
        ],
        [intake.loop, holding.loop, puller.loop, *upkeep],
        [puller.leave],
    )
