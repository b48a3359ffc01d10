"""FarmService. It runs with ingestion, which needs the encryption key anyway."""

from collections.abc import Callable
from dataclasses import replace

from barncount.cameras.address import AddressRule
from barncount.client.wire import timestamp
from barncount.common.errors import ServiceError
from barncount.domain import names
from barncount.domain.access import Grant
from barncount.domain.carrying import carry_rectangle, carry_views
from barncount.domain.checks import check_farm
from barncount.domain.farm import Change, Farm, changes, children, merge
from barncount.domain.measuring import measured
from barncount.domain.times import SECOND
from barncount.server.rpc.paging import Name, Page
from barncount.server.rpc.routes import needs
from barncount.server.services.admin.farm_messages import (
    read_farm,
    write_change,
    write_farm,
    write_view,
)
from barncount.server.store.camera_states import camera_states
from barncount.server.store.database import Database
from barncount.server.store.farms import load_farm, lock_farm, save_farm
from barncount.server.store.lookup import (
    farms_after,
    find_camera,
    find_farm,
    not_found,
    view_revisions,
)
from barncount.server.store.schema.farms import cameras
from barncount.server.store.sights import accept_view, sights_of
from barncount.server.store.vault import Vault
from barncount.v1 import farms_pb2 as pb


class FarmService:
    descriptor = pb.DESCRIPTOR.services_by_name["FarmService"]

    def __init__(
        self, database: Database, vault: Vault, rule: AddressRule, on_change: Callable[[], None]
    ) -> None:
        self._database, self._vault, self._rule, self._on_change = database, vault, rule, on_change

    @needs("manage")
    def apply_farm(self, request: pb.ApplyFarmRequest, grant: Grant) -> pb.ApplyFarmResponse:
        wanted = read_farm(request.farm, grant.farm(request.farm.name), self._rule)
        farm, made = self._edit(
            wanted.name, lambda stored: merge(stored, wanted, request.prune), request.validate_only
        )
        return pb.ApplyFarmResponse(
            changes=map(write_change, made),
            unlisted=sorted(children(farm).keys() - children(wanted).keys()),
        )

    @needs("read")
    def get_farm(self, request: pb.GetFarmRequest, grant: Grant) -> pb.GetFarmResponse:
        name = grant.farm(request.name)
        with self._database.read() as connection:
            return pb.GetFarmResponse(farm=write_farm(load_farm(connection, name, self._vault)))

    @needs("read")
    def list_farms(self, request: pb.ListFarmsRequest, grant: Grant) -> pb.ListFarmsResponse:
        page = Page(request, Name, "")
        with self._database.read() as connection:
            found = farms_after(connection, grant.farms, page.after, page.limit)
        rows, token = page.cut(found, lambda farm: farm.name)
        farms = [write_farm(Farm(row.name, row.time_zone)) for row in rows]
        return pb.ListFarmsResponse(farms=farms, next_page_token=token)

    @needs("manage")
    def delete_pen(self, request: pb.DeletePenRequest, grant: Grant) -> pb.DeletePenResponse:
        self._remove(request.name, "pen", grant)
        return pb.DeletePenResponse()

    @needs("manage")
    def delete_camera(
        self, request: pb.DeleteCameraRequest, grant: Grant
    ) -> pb.DeleteCameraResponse:
        self._remove(request.name, "camera", grant)
        return pb.DeleteCameraResponse()

    @needs("read")
    def list_camera_states(
        self, request: pb.ListCameraStatesRequest, grant: Grant
    ) -> pb.ListCameraStatesResponse:
        name, page = grant.farm(request.farm), Page(request, Name, "")
        with self._database.read() as connection:
            own = cameras.c.farm_id == find_farm(connection, name).id
            found = camera_states(connection, own, cameras.c.name > page.after, limit=page.limit)
        states, token = page.cut(found, lambda state: state.name)
        messages = [
            pb.CameraState(
                camera=names.camera_name(name, each.name),
                state=pb.CameraState.State.Value(f"STATE_{each.state.upper()}"),
                reason=each.reason,
                last_frame_time=timestamp(each.last_frame),
                clock_error_seconds=round(each.clock_error / SECOND),
            )
            for each in states
        ]
        return pb.ListCameraStatesResponse(cameras=messages, next_page_token=token)

    @needs("manage")
    def accept_view(self, request: pb.AcceptViewRequest, grant: Grant) -> pb.AcceptViewResponse:
        farm, name = grant.child(request.camera, "camera")
        with self._database.write() as connection:
            row = find_camera(connection, farm, name)
            lock_farm(connection, farm)
            before = load_farm(connection, farm, self._vault)
            sight = sights_of(connection, [row.id])[row.id]
            if not (camera := before.cameras.get(name)):
                raise not_found(request.camera)
            if not sight.is_moved:
                raise ServiceError("FAILED_PRECONDITION", f"camera {name} has not moved")
            revisions = view_revisions(connection, "camera", [row.id])[row.id]
            old = [view for view in revisions if view.covers(sight.astray_since)]
            carried = carry_views(camera.views, sight.motion, {view.zone for view in old})
            rectangle, dropped = carry_rectangle(
                camera.rectangle, sight.motion, {view.rectangle for view in old}
            )
            moved = replace(camera, views=carried.views, rectangle=rectangle)
            after = measured(replace(before, cameras=before.cameras | {name: moved}), before)
            check_farm(after)
            # A new revision ends the hand count's bias, and asks for a second opinion.
            save_farm(connection, before, after, self._vault, renewed=name)
            accept_view(connection, sight)
        return pb.AcceptViewResponse(
            views=map(write_view, after.cameras[name].views),
            zones_carried=carried.views != camera.views,
            warnings=carried.warnings + dropped,
        )

    def _remove(self, resource: str, kind: names.Kind, grant: Grant) -> None:
        farm, name = grant.child(resource, kind)

        def without(stored: Farm | None) -> Farm:
            if stored is None or names.child_name(farm, kind, name) not in children(stored):
                raise not_found(names.child_name(farm, kind, name))
            return stored.without_pen(name) if kind == "pen" else stored.without_camera(name)

        self._edit(farm, without)

    def _edit(
        self, name: str, edit: Callable[[Farm | None], Farm], validate_only: bool = False
    ) -> tuple[Farm, list[Change]]:
        with self._database.write() as connection:
            existed = lock_farm(connection, name)
            before = load_farm(connection, name, self._vault)
            stored = before if existed else None
            farm = measured(edit(stored), stored)
            check_farm(farm)
            if validate_only:
                connection.rollback()
            else:
                save_farm(connection, before, farm, self._vault)
        self._on_change()
        return farm, list(changes(stored, farm))
