"""FarmService. It runs with ingestion, which needs the encryption key anyway."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

from barncount.cameras.address import AddressRule
from barncount.cameras.reading import first_shot
from barncount.cameras.shot import reduced_to
from barncount.client.wire import timestamp
from barncount.common.errors import CameraError, ServiceError, UnreadableError
from barncount.domain import names
from barncount.domain.access import Grant
from barncount.domain.carrying import carry_rectangle, carry_views
from barncount.domain.checks import check_farm
from barncount.domain.farm import Farm
from barncount.domain.measuring import measured
from barncount.domain.times import SECOND
from barncount.server.rpc.paging import Name, Page
from barncount.server.rpc.routes import needs
from barncount.server.services.admin.farm_editor import Editor
from barncount.server.services.admin.farm_messages import (
    check_url,
    read_farm,
    write_change,
    write_farm,
    write_view,
)
from barncount.server.services.admin.setup_files import SetupFiles
from barncount.server.store.audit import note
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
from barncount.vision.picture import Picture, encode_jpeg

_TRIAL_SECONDS, _TRIAL_PIXELS = 20, 1280 * 720


class FarmService:
    descriptor = pb.DESCRIPTOR.services_by_name["FarmService"]

    def __init__(
        self, database: Database, vault: Vault, rule: AddressRule, on_change: Callable[[], None]
    ) -> None:
        self._database, self._vault, self._rule, self._on_change = database, vault, rule, on_change
        # Threads of their own, so that silent cameras hold up no other call.
        self._trials = ThreadPoolExecutor(8, "camera trial")

    @needs("manage")
    def apply_farm(self, request: pb.ApplyFarmRequest, grant: Grant) -> pb.ApplyFarmResponse:
        wanted = read_farm(request.farm, grant.farm(request.farm.name), self._rule)
        with self._editing(grant, request.validate_only) as editor:
            editor.apply(editor.open(wanted.name), wanted, request.prune)
        return pb.ApplyFarmResponse(
            changes=map(write_change, editor.changes),
            unlisted=editor.unlisted,
            warnings=editor.warnings,
        )

    @needs("manage")
    def apply_farms(self, request: pb.ApplyFarmsRequest, grant: Grant) -> pb.ApplyFarmsResponse:
        files = SetupFiles(request, grant, self._rule)
        with self._editing(grant, request.validate_only) as editor:
            files.apply(editor, request.prune)
        return pb.ApplyFarmsResponse(
            changes=map(write_change, editor.changes),
            unlisted=editor.unlisted,
            warnings=files.warnings + editor.warnings,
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

    @needs("manage")
    def rename_pen(self, request: pb.RenamePenRequest, grant: Grant) -> pb.RenamePenResponse:
        with self._editing(grant) as editor:
            editor.rename("pen", *grant.child(request.name, "pen"), request.new_id)
        return pb.RenamePenResponse()

    @needs("manage")
    def rename_camera(
        self, request: pb.RenameCameraRequest, grant: Grant
    ) -> pb.RenameCameraResponse:
        with self._editing(grant) as editor:
            editor.rename("camera", *grant.child(request.name, "camera"), request.new_id)
        return pb.RenameCameraResponse()

    @needs("manage")
    async def try_camera(self, request: pb.TryCameraRequest, grant: Grant) -> pb.TryCameraResponse:
        grant.farm(request.farm)
        check_url(request.url, self._rule, "the camera can't be tried")
        loop = asyncio.get_running_loop()
        try:
            image = await loop.run_in_executor(self._trials, self._picture_at, request.url)
        except (CameraError, UnreadableError) as error:
            raise ServiceError(
                "FAILED_PRECONDITION", f"the camera gave no picture: {error}"
            ) from None
        return pb.TryCameraResponse(image=image)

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
            note(connection, grant, row.farm_id, f"Accepted the new view of camera {name}")
        return pb.AcceptViewResponse(
            views=map(write_view, after.cameras[name].views),
            zones_carried=carried.views != camera.views,
            warnings=carried.warnings + dropped,
        )

    def _picture_at(self, url: str) -> bytes:
        picture = Picture.open(first_shot(url, self._rule, _TRIAL_SECONDS).image)
        return encode_jpeg(reduced_to(picture, _TRIAL_PIXELS), square=True)

    def _remove(self, resource: str, kind: names.Kind, grant: Grant) -> None:
        farm, name = grant.child(resource, kind)
        with self._editing(grant) as editor:
            stored = editor.open_with(farm, kind, name)
            left = stored.without_pen(name) if kind == "pen" else stored.without_camera(name)
            editor.save(stored, left)

    @contextmanager
    def _editing(self, grant: Grant, validate_only: bool = False) -> Iterator[Editor]:
        with self._database.write() as connection:
            yield Editor(connection, self._vault, grant, validate_only)
            if validate_only:
                connection.rollback()
        self._on_change()
