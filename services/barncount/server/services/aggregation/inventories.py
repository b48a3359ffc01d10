"""Inventories, worked out from the counts each time that they are asked for."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from sqlalchemy import Connection

from barncount.client.attention import concern_value, head_count_message
from barncount.client.wire import SPECIES, estimate_message, timestamp, trust_value
from barncount.domain.attention import head_counts, worst_first
from barncount.domain.estimate import add_up
from barncount.domain.names import farm_name, in_natural_order, pen_name
from barncount.domain.species import Species
from barncount.domain.times import FOREVER, Micros, now
from barncount.domain.trust import Reason
from barncount.server.store.lookup import FarmRow, PenRow, pens_where
from barncount.server.store.schema.farms import pens as pens_table
from barncount.server.store.standings import PenNow, pens_now
from barncount.v1 import aggregation_pb2 as pb


def pen_inventories(connection: Connection, pens: Sequence[PenRow]) -> list[pb.PenInventory]:
    moment = now()
    return [_message(each, moment) for each in pens_now(connection, pens, moment)]


def farm_inventory(connection: Connection, farm: FarmRow) -> pb.FarmInventory:
    return farm_inventories(connection, [farm])[0]


def farm_inventories(connection: Connection, farms: Sequence[FarmRow]) -> list[pb.FarmInventory]:
    by_farm = _pens_by_farm(connection, farms, moment := now())
    return [
        pb.FarmInventory(
            farm=farm_name(farm.name),
            time_zone=farm.time_zone,
            pens=[_message(each, moment) for each in own],
            totals=[_total(count.species, own) for count in head_counts(p.standing for p in own)],
            head_counts=_head_counts(own),
        )
        for farm, own in by_farm.items()
    ]


def overview(connection: Connection, farms: Sequence[FarmRow]) -> pb.GetOverviewResponse:
    farms = sorted(farms, key=lambda farm: in_natural_order(farm.name))
    by_farm = _pens_by_farm(connection, farms, moment := now())
    pens = [each for own in by_farm.values() for each in own]
    concerning = [each for each in pens if each.standing.concern]
    concerning.sort(key=lambda each: worst_first(each.standing))
    ranks = {name: n for n, name in enumerate(dict.fromkeys(p.pen.farm for p in concerning))}
    return pb.GetOverviewResponse(
        head_counts=_head_counts(pens),
        farms=[
            pb.FarmOverview(
                farm=farm_name(farm.name),
                time_zone=farm.time_zone,
                head_counts=_head_counts(by_farm[farm]),
            )
            for farm in sorted(farms, key=lambda farm: ranks.get(farm.name, len(ranks)))
        ],
        attention=[_message(each, moment) for each in concerning],
    )


def _pens_by_farm(
    connection: Connection, farms: Sequence[FarmRow], moment: Micros
) -> dict[FarmRow, list[PenNow]]:
    wanted = pens_table.c.farm_id.in_([farm.id for farm in farms]) & ~pens_table.c.removed
    found = defaultdict(list)
    for each in pens_now(connection, pens_where(connection, wanted), moment):
        found[each.pen.farm].append(each)
    return {farm: found[farm.name] for farm in farms}


def _message(found: PenNow, moment: Micros) -> pb.PenInventory:
    pen, inventory, trust, standing = found
    pause_ends, bias = inventory.state == "paused" and pen.pause.until < FOREVER, pen.bias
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
        difference=standing.difference,
        concern=concern_value(standing.concern),
        barn=pen.barn,
        missing_floors=inventory.missing,
    )
    if inventory.estimate and inventory.as_of:
        message.estimate.CopyFrom(estimate_message(inventory.estimate, pen.floor_area_m2))
        message.age.FromMicroseconds(max(0, moment - inventory.as_of))
    return message


def _reason(reason: Reason) -> pb.TrustReason:
    source = pb.TrustReason.Source.Value(f"SOURCE_{reason.source.upper()}")
    return pb.TrustReason(source=source, text=reason.text, advice=reason.advice)


def _head_counts(pens: Iterable[PenNow]) -> list[pb.HeadCount]:
    return [head_count_message(each) for each in head_counts(pen.standing for pen in pens)]


def _total(species: Species, pens: Iterable[PenNow]) -> pb.SpeciesTotal:
    own = {pen_name(p.pen.farm, p.pen.name): p for p in pens if p.pen.species == species}
    parts = [each.inventory.estimate for each in own.values() if each.inventory.estimate]
    return pb.SpeciesTotal(
        species=SPECIES[species],
        estimate=estimate_message(add_up(parts)) if parts else None,
        missing_pens=[name for name, each in own.items() if each.inventory.state == "unknown"],
        stale_pens=[name for name, each in own.items() if each.inventory.state == "stale"],
        doubtful_pens=[name for name, each in own.items() if each.trust.level == "doubtful"],
        paused_pens=[name for name, each in own.items() if each.inventory.state == "paused"],
    )
