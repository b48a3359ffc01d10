"""Inventories, worked out from the counts each time that they are asked for."""

from collections.abc import Sequence

from sqlalchemy import Connection

from barncount.client.wire import SPECIES, estimate_message, timestamp, trust_value
from barncount.domain.estimate import Estimate, add_up
from barncount.domain.names import farm_name, pen_name
from barncount.domain.times import FOREVER, find_zone, now
from barncount.domain.trust import Reason, assess
from barncount.server.store.counts import inventory_of
from barncount.server.store.lookup import FarmRow, PenRow, pens_of_farm, view_revisions
from barncount.server.store.trust import witnesses_of
from barncount.v1 import aggregation_pb2 as pb
from barncount.v1.common_pb2 import Species


def pen_inventories(connection: Connection, pens: Sequence[PenRow]) -> list[pb.PenInventory]:
    revisions = view_revisions(connection, "pen", [pen.id for pen in pens])
    witnesses = witnesses_of(connection, [pen.id for pen in pens])
    messages, moment = [], now()
    for pen in pens:
        inventory = inventory_of(connection, pen, revisions[pen.id], moment)
        trust = assess(inventory, witnesses[pen.id], bias := pen.bias, find_zone(pen.time_zone))
        pause_ends = inventory.state == "paused" and pen.pause.until < FOREVER
        message = pb.PenInventory(
            pen=pen_name(pen.farm, pen.name),
            species=SPECIES[pen.species],
            state=pb.PenInventory.State.Value(f"STATE_{inventory.state.upper()}"),
            reason=inventory.reason,
            as_of=timestamp(inventory.as_of),
            expected_count=pen.booked,
            bias=pb.Bias(by_hand=bias.by_hand, by_camera=bias.by_camera) if bias else None,
            trust=trust_value(trust.level),
            trust_reasons=map(_reason, trust.reasons),
            paused_until=timestamp(pen.pause.until if pause_ends else None),
        )
        if inventory.estimate and inventory.as_of:
            message.estimate.CopyFrom(estimate_message(inventory.estimate, pen.floor_area_m2))
            message.age.FromMicroseconds(max(0, moment - inventory.as_of))
        messages.append(message)
    return messages


def farm_inventory(connection: Connection, farm: FarmRow) -> pb.FarmInventory:
    pens = pen_inventories(connection, pens_of_farm(connection, farm))
    totals = [
        _total(species, [pen for pen in pens if pen.species == species])
        for species in sorted({pen.species for pen in pens})
    ]
    return pb.FarmInventory(
        farm=farm_name(farm.name), time_zone=farm.time_zone, pens=pens, totals=totals
    )


def _reason(reason: Reason) -> pb.TrustReason:
    source = pb.TrustReason.Source.Value(f"SOURCE_{reason.source.upper()}")
    return pb.TrustReason(source=source, text=reason.text, advice=reason.advice)


def _total(species: Species.ValueType, pens: Sequence[pb.PenInventory]) -> pb.SpeciesTotal:
    known = [pen.estimate for pen in pens if pen.HasField("estimate")]
    parts = [Estimate(e.count, e.low, e.high, e.frames, e.extrapolated) for e in known]
    return pb.SpeciesTotal(
        species=species,
        estimate=estimate_message(add_up(parts)) if parts else None,
        missing_pens=[pen.pen for pen in pens if pen.state == pb.PenInventory.STATE_UNKNOWN],
        stale_pens=[pen.pen for pen in pens if pen.state == pb.PenInventory.STATE_STALE],
        doubtful_pens=[pen.pen for pen in pens if pen.trust == pb.TRUST_DOUBTFUL],
        paused_pens=[pen.pen for pen in pens if pen.state == pb.PenInventory.STATE_PAUSED],
    )
