import io
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
from PIL import Image

from barncount import Counter, Zone
from barncount.v1 import common_pb2, ingestion_pb2, ingestion_pb2_grpc
from barncount.v1.farms_pb2 import CameraState
from barncount.vision.picture import encode_jpeg
from tests.installations import LEFT, ago, counted, new_farm, picture, refused, send_all
from tests.servers import eventually


@pytest.fixture
def farm(client):
    return new_farm(client)


def state_of(client, farm):
    return CameraState.State.Name(next(client.camera_states(farm)).state)


def test_a_stream_answers_each_frame_and_goes_on(up, client, farm):
    good, moment, camera = picture(), ago(seconds=9), f"{farm}/cameras/cam"
    cases = [
        (camera, moment, good, "OK"),
        (camera, moment, good, "OK"),
        (camera, moment, picture(), "ALREADY_EXISTS"),
        (camera, ago(), b"<html>", "INVALID_ARGUMENT"),
        (camera, ago(), b"", "INVALID_ARGUMENT"),
        (camera, ago(), good + bytes(32 * 2**20), "INVALID_ARGUMENT"),
        (camera, None, good, "INVALID_ARGUMENT"),
        (camera, ago(minutes=-7), good, "OUT_OF_RANGE"),
        (f"{camera}-x", ago(), good, "NOT_FOUND"),
        ("cam", ago(), good, "INVALID_ARGUMENT"),
        (camera, ago(days=400), good + bytes(20 * 2**20), "OK"),
    ]
    requests = (
        ingestion_pb2.StreamFramesRequest(
            frame={"camera": name, "capture_time": at, "image": image}
        )
        for name, at, image, _ in cases
    )
    key = [("authorization", f"Bearer {up.client_env['BARNCOUNT_API_KEY']}")]
    with grpc.insecure_channel(up.address) as channel:
        stub = ingestion_pb2_grpc.IngestionServiceStub(channel)
        answers = list(stub.StreamFrames(requests, metadata=key))
    assert [answer.code for answer in answers] == [grpc.StatusCode[c[3]].value[0] for c in cases]
    assert [answer.duplicate for answer in answers[:2]] == [False, True]
    assert [row.count for row in counted(client, f"{farm}/pens/pen", 2)] == [8, 8]
    assert client.picture(camera, moment) == good
    assert len(client.picture(camera, cases[-1][1])) > 20 * 2**20


def test_a_camera_shows_why_its_frames_are_refused_until_one_is_taken(client, farm):
    def reason():
        return next(client.camera_states(farm)).reason

    with refused("OUT_OF_RANGE", "ahead"):
        client.send_frame(f"{farm}/cameras/cam", ago(hours=-1), picture())
    eventually(lambda: "check the sender's clock" in reason())
    client.send_frame(f"{farm}/cameras/cam", ago(hours=1), picture())
    assert reason() == "no recent frame"


def test_the_client_keeps_a_huge_frame_from_ending_its_stream(client, farm):
    images = [picture(), bytes(70 * 2**20), picture()]
    answers = client.send_frames((f"{farm}/cameras/cam", ago(), image) for image in images)
    assert ["32 MB" in answer.message for answer in answers] == [False, True, False]


def test_of_rivals_for_one_moment_exactly_one_is_kept(client, farm):
    moment, images = ago(), [picture() for _ in range(8)]
    with ThreadPoolExecutor(8) as pool:
        sent = [pool.submit(client.send_frame, f"{farm}/cameras/cam", moment, i) for i in images]
    (kept,) = (image for image, future in zip(images, sent, strict=True) if not future.exception())
    assert client.picture(f"{farm}/cameras/cam", moment) == kept


def test_dark_and_damaged_frames_have_no_count_and_spoil_no_other(client, farm):
    black = encode_jpeg(np.zeros((384, 640, 3), np.uint8))
    assert state_of(client, farm) == "STATE_WAITING"
    images = [picture(), picture()[:9000], picture(), black]
    send_all(client, f"{farm}/cameras/cam", [(ago(), image) for image in images])
    rows = counted(client, f"{farm}/pens/pen", 4)
    statuses = [
        common_pb2.FrameStatus.Name(row.status).removeprefix("FRAME_STATUS_") for row in rows
    ]
    assert statuses == ["COUNTED", "SET_ASIDE", "COUNTED", "UNUSABLE"]
    assert "truncated" in rows[1].reason
    assert [row.HasField("count") for row in rows] == [True, False, True, False]
    estimate = client.pen_inventory(f"{farm}/pens/pen").estimate
    assert (estimate.low, estimate.frames) == (8, 2)
    assert state_of(client, farm) == "STATE_UNUSABLE"


def test_a_frozen_camera_stops_being_counted(client, farm):
    same, camera = picture(), f"{farm}/cameras/cam"
    send_all(client, camera, [(ago(seconds=seconds), same) for seconds in (130, 100, 60, 30)])
    rows = counted(client, f"{farm}/pens/pen", 4)
    assert [row.reason[:6] for row in rows] == ["", "", "frozen", "frozen"]
    assert state_of(client, farm) == "STATE_FROZEN"
    client.send_frame(camera, ago(), picture())
    assert state_of(client, farm) == "STATE_ONLINE"


def test_one_picture_is_counted_as_the_python_api_counts_it(client):
    pigs, birds = picture(), picture(16, "chicken")
    expected = Counter("pig", zones=[Zone("left", LEFT)]).count(pigs)
    reply = client.detect_pigs(pigs, {"left": LEFT})
    assert (reply.result.count, dict(reply.result.zones)) == (8, expected.zones)
    boxes = [[box.x1, box.y1, box.x2, box.y2, box.score] for box in reply.boxes]
    assert np.allclose(boxes, expected.boxes)

    expected, reply = Counter("chicken").count(birds), client.count_chickens(birds)
    assert reply.result.count == expected.count
    density = np.reshape(reply.density.birds, (reply.density.rows, reply.density.columns))
    assert np.allclose(density, expected.density)

    white = client.detect_pigs(encode_jpeg(np.full((99, 99, 3), 255, np.uint8))).result
    assert (white.HasField("count"), white.status) == (False, common_pb2.FRAME_STATUS_UNUSABLE)
    with refused("INVALID_ARGUMENT", "not an image"):
        client.detect_pigs(b"text")
    with refused("INVALID_ARGUMENT", "corners"):
        client.count_chickens(birds, {"line": LEFT[:2]})


@pytest.mark.parametrize("species", ["pig", "chicken"])
def test_a_counts_picture_has_its_marks(client, species):
    farm = new_farm(client, pens={"pen": {"species": f"SPECIES_{species.upper()}"}})
    camera, moment = f"{farm}/cameras/cam", ago()
    client.send_frame(camera, moment, picture(8, species))
    counted(client, f"{farm}/pens/pen", 1)
    drawn = np.asarray(Image.open(io.BytesIO(client.picture(camera, moment, overlay=True))), int)
    assert (np.abs(drawn[..., 1] - drawn[..., 0]) > 100).sum() > 200
    with refused("NOT_FOUND"):
        client.picture(camera, ago())
