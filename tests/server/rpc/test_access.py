"""Every call in the protos, with no key, the wrong role and another farm's key or role."""

import importlib
import threading
import time

import grpc
import pytest
from google.protobuf import json_format, message_factory
from grpc_health.v1 import health_pb2, health_pb2_grpc

from barncount.common.errors import BarncountError
from tests.conftest import ROOT
from tests.installations import ago, new_farm, picture, refused
from tests.people import join
from tests.servers import eventually

FARM, OTHER = "farms/guarded", "farms/neighbour"
PEN, CAMERA = f"{FARM}/pens/pen", f"{FARM}/cameras/cam"
READER = {"farms": {FARM: "ROLE_READ"}}
METHODS = {
    method.name: method
    for proto in sorted(ROOT.glob("protos/barncount/v1/*.proto"))
    for service in importlib.import_module(
        f"barncount.v1.{proto.stem}_pb2"
    ).DESCRIPTOR.services_by_name.values()
    for method in service.methods
}
# The role that each call needs, and a request for FARM. None names no farm.
CALLS = {
    "ApplyFarm": ("manage", {"farm": {"name": FARM}}),
    "ApplyFarms": ("manage", {"farms": [{"name": FARM}]}),
    "RenamePen": ("manage", {"name": f"{PEN}-x"}),
    "RenameCamera": ("manage", {"name": f"{CAMERA}-x"}),
    "TryCamera": ("manage", {"farm": FARM}),
    "GetFarm": ("read", {"name": FARM}),
    "ListFarms": ("read", None),
    "DeletePen": ("manage", {"name": f"{PEN}-x"}),
    "DeleteCamera": ("manage", {"name": f"{CAMERA}-x"}),
    "ListCameraStates": ("read", {"farm": FARM}),
    "CreateKey": ("manage", {"key": {"role": "ROLE_INGEST", "farms": [FARM]}}),
    "ListKeys": ("manage", None),
    "RevokeKey": ("manage", {"name": "made by the test"}),
    "SendFrame": ("ingest", {"frame": {"camera": CAMERA}}),
    "StreamFrames": ("ingest", {"frame": {"camera": CAMERA}}),
    "GetCameraTimeZone": ("ingest", {"camera": CAMERA}),
    "DetectPigs": ("read", {"scope": CAMERA}),
    "CountChickens": ("read", {"scope": FARM}),
    "GetPenInventory": ("read", {"pen": PEN}),
    "GetFarmInventory": ("read", {"farm": FARM}),
    "ListFarmInventories": ("read", None),
    "WatchInventory": ("read", {"farm": FARM}),
    "ListFrameCounts": ("read", {"pen": PEN}),
    "ListPeriodCounts": ("read", {"pen": PEN, "period": "PERIOD_DAY"}),
    "GetPicture": ("read", {"camera": CAMERA}),
    "ExportFrames": ("read", {"camera": f"{CAMERA}-x"}),
    "GetCorrection": ("read", {"camera": CAMERA}),
    "ListCorrections": ("read", {"scope": PEN}),
    "SaveCorrection": ("keep", {"correction": {"camera": CAMERA}}),
    "DeleteCorrection": ("keep", {"camera": CAMERA}),
    "UploadDataset": ("manage", {"dataset": {"name": f"{FARM}/datasets/x"}}),
    "DeleteDataset": ("manage", {"name": f"{FARM}/datasets/x"}),
    "StartRun": ("manage", {"spec": {"dataset": f"{FARM}/datasets/x"}}),
    "PromoteModel": ("manage", {"target": CAMERA, "model": "x"}),
    "RollBackModel": ("manage", {"target": f"{CAMERA}-x"}),
    "DownloadModel": ("manage", {"farm": FARM, "model": "x"}),
    "StartRecount": ("manage", {"spec": {"scope": f"{PEN}-x"}}),
    **{f"List{kind}s": ("read", {"farm": FARM}) for kind in ("Dataset", "Run", "Model", "Recount")},
    **{
        f"{verb}{kind}": (role, {"name": f"{FARM}/{kind.lower()}s/999999"})
        for kind, reads, writes in (("Run", "", ""), ("Recount", "Compare", "Switch"))
        for role, verbs in (("read", f"Get Watch {reads}"), ("manage", f"Cancel Resume {writes}"))
        for verb in verbs.split()
    },
    "GetOwnKey": ("read", None),
    "ReportGateway": ("ingest", {"farm": FARM}),
    "RecordEntry": ("keep", {"entry": {"pen": PEN}}),
    "ListEntries": ("read", {"pen": PEN}),
    "DeleteEntry": ("keep", {"name": f"{FARM}/entries/999999"}),
    **dict.fromkeys(("PausePen", "ResumePen"), ("keep", {"pen": f"{PEN}-x"})),
    "AcceptView": ("manage", {"camera": f"{CAMERA}-x"}),
    "ListAlerts": ("read", {"farm": FARM}),
    "AcknowledgeAlert": ("keep", {"name": f"{FARM}/alerts/999999"}),
    "CreateWebhook": ("manage", {"farm": FARM}),
    "ListWebhooks": ("manage", {"farm": FARM}),
    "DeleteWebhook": ("manage", {"name": f"{FARM}/webhooks/999999"}),
    **dict.fromkeys(("GetJob", "GetFile", "PutFile", "ReportProgress", "FinishJob"), ("job", {})),
    **dict.fromkeys(("GetOverview", "ListPenDays", "ListAuditEvents"), ("read", {"farm": FARM})),
    **dict.fromkeys(
        ("GetTypicalFrames", "ListHousePeriods", "GetFloorMap"), ("read", {"pen": PEN})
    ),
    "CreateDestination": ("manage", {"destination": {"farms": [FARM]}}),
    "ListDestinations": ("manage", {"farm": FARM}),
    "UpdateDestination": ("manage", {"destination": {"name": "destinations/999999"}}),
    **dict.fromkeys(
        ("TestDestination", "DeleteDestination"), ("manage", {"name": "destinations/999999"})
    ),
    "ImportEntries": ("keep", {}),
    "InvitePerson": ("manage", {"address": "a@example.com", "roles": READER}),
    "SetRole": ("manage", {"address": "a@example.com", "roles": READER}),
    "RemovePerson": ("manage", {"address": "b@example.com", "farms": [FARM]}),
    "ListPeople": ("manage", None),
    "GetCaller": ("read", None),
}
# These refuse another farm in other ways, which their own tests cover.
NO_FARM_IN_REQUEST = {"UpdateDestination", "TestDestination", "DeleteDestination", "ImportEntries"}
# These act on the caller's own session. The tests of people cover them.
OWN_SESSION = {"SignInWithKey", "ChangePassword", "SignOut"}
OPEN_TO_ALL = {"GetSignInOptions", "SignIn", "StartProviderSignIn", "FinishProviderSignIn"}
OPEN_TO_ALL |= {"GetInvitation", "AcceptInvitation"}
INCLUDED = {
    "ingest": {"ingest"},
    "read": {"read"},
    "keep": {"read", "keep"},
    "manage": {"ingest", "read", "keep", "manage"},
}
ALLOWED = ("OK", "NOT_FOUND", "INVALID_ARGUMENT", "FAILED_PRECONDITION")
DENIED = ("PERMISSION_DENIED",)


@pytest.fixture(scope="module")
def keys(up):
    with up.client() as admin:
        for farm in (FARM, OTHER):
            new_farm(admin, name=farm)
        made = {role: admin.create_key(role, [FARM]).secret for role in INCLUDED}
        revoked = admin.create_key("manage", [FARM], label="guarded")
        admin.revoke_key(revoked.key.name)
        CALLS["RevokeKey"][1]["name"] = revoked.key.name
        return made | {
            "other": admin.create_key("manage", [OTHER]).secret,
            "revoked": revoked.secret,
        }


@pytest.fixture(scope="module")
def people(up, keys):
    """Sessions of people who manage the other farm, by their role on this one."""
    with up.client() as admin:
        roles = ("read", "keep", "manage")
        return {role: join(admin, {OTHER: "manage", FARM: role})[1] for role in roles}


def call(up, name, key):
    """The status's name, and the first response as text."""
    method = METHODS[name]
    request, response = map(
        message_factory.GetMessageClass, (method.input_type, method.output_type)
    )
    with grpc.insecure_channel(up.address) as channel:
        path = f"/{method.containing_service.full_name}/{name}"
        stub = channel.stream_stream(path, request.SerializeToString, response.FromString)
        message = json_format.ParseDict((name in CALLS and CALLS[name][1]) or {}, request())
        metadata = [("authorization", f"Bearer {key}")] if key else []
        try:
            first = next(stub(iter([message]), metadata=metadata, timeout=60))
        except grpc.RpcError as error:
            return error.code().name, ""
    (code,) = (code for code in grpc.StatusCode if code.value[0] == getattr(first, "code", 0))
    return code.name, str(first)


@pytest.mark.parametrize("name", sorted(METHODS.keys() - OWN_SESSION - OPEN_TO_ALL))
def test_each_call_needs_a_key_with_its_role_and_farm(up, keys, people, name):
    role, request = CALLS[name]
    for key in (None, "bck_guessed", keys["revoked"]):
        assert call(up, name, key)[0] == "UNAUTHENTICATED"
    for held, included in INCLUDED.items():
        assert call(up, name, keys[held])[0] in (ALLOWED if role in included else DENIED)
    if name in NO_FARM_IN_REQUEST:
        return
    status, reply = call(up, name, keys["other"])
    if request is not None:
        assert status == "PERMISSION_DENIED"
    else:
        assert "guarded" not in reply
        assert ("neighbour" in reply) == name.startswith(("List", "GetOwn", "GetCaller"))


@pytest.mark.parametrize(
    "name", sorted(METHODS.keys() - OWN_SESSION - OPEN_TO_ALL - NO_FARM_IN_REQUEST)
)
def test_a_persons_role_on_one_farm_gives_nothing_on_another(up, people, name):
    role, request = CALLS[name]
    for held, token in people.items():
        status, reply = call(up, name, token)
        if request is None:
            assert ("guarded" in reply) == (role in INCLUDED[held])
        else:
            assert status in (ALLOWED if role in INCLUDED[held] else DENIED)


def test_calls_over_many_farms_keep_to_the_role_on_each(up, client):
    farms = managed, read, foreign = [
        new_farm(client, pens={"pen": {"expected_count": 9}}) for _ in range(3)
    ]
    move = client.book.record(f"{managed}/pens/pen", "move", 1, to=f"{read}/pens/pen")
    with up.client(join(client, {managed: "manage", read: "read"})[1]) as person:
        seen = str([person.overview(), *person.book.of(), *person.audit.events()])
        assert [f'{farm}"' in seen or f"{farm}/" in seen for farm in farms] == [True, True, False]
        for other in (read, foreign):
            for row in (f"{other[6:]},pen,death,1,,", f"{managed[6:]},pen,move,2,{other[6:]},pen"):
                sheet = f"date,farm,pen,kind,animals,to_farm,to_pen\n{ago():%F},{row}\n"
                with pytest.raises(BarncountError, match=r"you may keep|you need the role keep"):
                    person.book.import_file("book.csv", sheet.encode())
        with refused("PERMISSION_DENIED"):
            person.book.delete(move.name)
    assert [next(client.book.of(farm)).balance for farm in farms] == [8, 10, 9]


def test_only_signing_in_and_the_health_check_need_no_key(up):
    assert {name for name in METHODS if call(up, name, None)[0] != "UNAUTHENTICATED"} == OPEN_TO_ALL
    with grpc.insecure_channel(up.address) as channel:
        request = health_pb2.HealthCheckRequest(service="barncount.v1.PigService")
        reply = health_pb2_grpc.HealthStub(channel).Check(request)
    assert reply.status == health_pb2.HealthCheckResponse.SERVING


def test_a_stranger_who_sends_nothing_loses_their_turn(up, client):
    done = threading.Event()
    with grpc.insecure_channel(up.address) as channel:
        sign_in = channel.stream_unary("/barncount.v1.SessionService/SignIn")
        silent = [sign_in.future(iter(done.wait, True)) for _ in range(4)]
        assert {each.details() for each in silent} == {"the request was too slow to arrive"}
        done.set()
    assert client.sessions.provider() == ""


def test_a_key_cannot_reach_beyond_itself(up, keys):
    with up.client(keys["manage"]) as manager:
        with refused("PERMISSION_DENIED"):
            manager.create_key("read", all_farms=True)
        with refused("PERMISSION_DENIED"):
            manager.revoke_key("keys/1")
        with refused("PERMISSION_DENIED"):  # Nor does it learn which farms exist.
            manager.get_farm("farms/nowhere")
        with refused("INVALID_ARGUMENT"):
            manager.create_key("read")


def test_revoking_a_key_ends_its_streams(up, client):
    farm = new_farm(client)
    key = client.create_key("manage", [farm])

    def frames():
        for index in range(2000):
            if index == 3:
                client.revoke_key(key.key.name)
            yield f"{farm}/cameras/cam", ago(), b"refused, and the stream goes on"
            time.sleep(0.01)

    with up.client(key.secret) as holder:
        watch = holder.watch_inventory(farm)
        next(watch)
        with refused("UNAUTHENTICATED"):
            list(holder.send_frames(frames()))
        client.send_frame(f"{farm}/cameras/cam", ago(), picture())
        with refused("UNAUTHENTICATED"):
            next(watch)


def test_a_revoked_key_soon_stops_sending_single_frames(up, client, keys):
    key = client.create_key("ingest", [FARM])
    assert call(up, "SendFrame", key.secret)[0] == "INVALID_ARGUMENT"
    client.revoke_key(key.key.name)
    assert eventually(lambda: call(up, "SendFrame", key.secret)[0] == "UNAUTHENTICATED")


def test_no_secret_is_stored_or_logged(up, keys):
    stored = b"".join(path.read_bytes() for path in up.data.glob("barncount.db*"))
    assert b"guarded" in stored
    assert not any(key.encode() in stored or key in up.log for key in keys.values())
