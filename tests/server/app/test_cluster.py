"""Each service as its own process, on Redis, PostgreSQL, S3, Triton and an RTSP server."""

from contextlib import ExitStack
from datetime import UTC

import pytest

from barncount.domain.times import HOUR, now
from barncount.v1 import common_pb2
from barncount.v1.farms_pb2 import CameraState
from tests import scenes
from tests.cluster import start_cluster
from tests.installations import (
    LEFT,
    Serve,
    ago,
    counted,
    new_farm,
    picture,
    points,
    refused,
    send_all,
)
from tests.servers import Rtsp, eventually
from tests.webcam import PASSWORD, QUOTED_PASSWORD, Webcam

MAX_BACKLOG = 40


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder, services = tmp_path_factory.mktemp("cluster"), "ingestion pigs chickens aggregation"
    with (
        start_cluster(folder, services.split(), max_backlog=MAX_BACKLOG) as started,
        Rtsp(folder / "rtsp") as started.rtsp,
    ):
        yield started


def remove_cameras(cluster, farm):
    for camera in cluster.ingestion.get_farm(farm).cameras:
        cluster.ingestion.delete_camera(f"{farm}/cameras/{camera.id}")


def test_pulled_frames_count_as_the_command_counts_their_stored_pictures(
    cluster, barncount, tmp_path
):
    zone = "left=" + ",".join(str(value) for corner in LEFT for value in corner)
    with ExitStack() as stack:
        cameras = {"snap": {"url": stack.enter_context(Webcam()).url("digest")}}
        for species, columns in (("pig", 3), ("chicken", 8)):
            frames = [scenes.pen(species, columns - n // 7, seed=n)[0] for n in range(14)]
            video = scenes.write_video(tmp_path / f"{species}.mp4", frames)
            stack.enter_context(cluster.rtsp.publisher(species, video))
            cameras[species] = {"url": cluster.rtsp.url(species)}
        for name, camera in cameras.items():
            camera |= {"every_seconds": 1, "views": [{"pen": name, "zone": points(LEFT)}]}
        pens = {"pig": {}, "snap": {}, "chicken": {"species": "SPECIES_CHICKEN"}}
        farm = new_farm(cluster.ingestion, pens=pens, cameras=cameras)
        histories = {name: counted(cluster.aggregation, f"{farm}/pens/{name}", 4) for name in pens}
        states = [camera.state for camera in cluster.ingestion.camera_states(farm)]
        assert states == [CameraState.STATE_ONLINE] * 3
    assert min(pen.estimate.frames for pen in cluster.aggregation.farm_inventory(farm).pens) >= 4
    offline = CameraState.STATE_OFFLINE
    eventually(lambda: all(c.state == offline for c in cluster.ingestion.camera_states(farm)))
    shown = f"{list(cluster.ingestion.camera_states(farm))} {cluster.services['ingestion'].log}"
    remove_cameras(cluster, farm)
    secrets = (Rtsp.password, Rtsp.quoted_password, PASSWORD, QUOTED_PASSWORD)
    assert not any(secret in shown for secret in secrets)

    for name, rows in histories.items():
        (tmp_path / name).mkdir()
        for index, row in enumerate(rows):
            stored = cluster.aggregation.picture(row.camera, row.capture_time.ToDatetime(UTC))
            (tmp_path / name / f"{index:03}.jpg").write_bytes(stored)
        expected = barncount.count(name, "--zone", zone, species=name.replace("snap", "pig"))
        assert [row.count for row in rows] == [each["zones"]["left"] for each in expected]
        assert min(row.count for row in rows) > 0
    eventually(lambda: cluster.redis.client.xlen("barncount:frames:pig") == 0)


def test_triton_gives_the_boxes_and_density_of_this_process(cluster, counters):
    pigs, birds = picture(), picture(16, "chicken")
    scores = [box.score for box in cluster.pigs.detect_pigs(pigs).boxes]
    assert scores == pytest.approx(counters["pig"].count(pigs).boxes[:, 4], abs=1e-6)
    density = counters["chicken"].count(birds).density.ravel()
    assert list(cluster.chickens.count_chickens(birds).density.birds) == pytest.approx(density)


def test_a_full_backlog_refuses_its_own_farm_only_and_starves_no_other(cluster):
    busy, quiet = new_farm(cluster.ingestion), new_farm(cluster.ingestion)
    cluster.services["pigs"].stop()
    send_all(
        cluster.ingestion, f"{busy}/cameras/cam", [(ago(), picture()) for _ in range(MAX_BACKLOG)]
    )
    with refused("RESOURCE_EXHAUSTED"):
        cluster.ingestion.send_frame(f"{busy}/cameras/cam", ago(), picture())
    cluster.ingestion.send_frame(f"{quiet}/cameras/cam", ago(), picture())
    cluster.services["pigs"].start()
    send_all(cluster.ingestion, f"{busy}/cameras/cam", [(ago(), picture())])  # It waits for room.
    counted(cluster.aggregation, f"{busy}/pens/pen", MAX_BACKLOG + 1)
    # Rows are numbered by the transaction that wrote them.
    order = cluster.sql("SELECT pen_id FROM counts ORDER BY xmin::text::bigint")[-MAX_BACKLOG - 2 :]
    assert order.index(max(order)) < MAX_BACKLOG / 2


def test_a_frame_that_keeps_killing_its_consumer_is_set_aside_alone(cluster):
    farm = new_farm(cluster.ingestion)
    cluster.services["pigs"].stop()
    send_all(cluster.ingestion, f"{farm}/cameras/cam", [(ago(), picture()) for _ in range(2)])
    # What three deaths leave behind: its attempts, and an entry that no one acknowledges.
    ((fatal,),) = cluster.sql("SELECT min(frame_id) FROM backlog")
    cluster.sql(
        f"UPDATE backlog SET attempts=3, leased_until={now() + HOUR} "
        f"WHERE frame_id={fatal} RETURNING 1",
    )
    cluster.redis.client.xadd("barncount:frames:pig", {"frame": fatal})
    cluster.redis.client.xreadgroup("counters", "dead", {"barncount:frames:pig": ">"})
    cluster.services["pigs"].start()
    first, second = counted(cluster.aggregation, f"{farm}/pens/pen", 2)
    assert (first.status, second.count) == (common_pb2.FRAME_STATUS_SET_ASIDE, 8)
    assert "died" in first.reason


def test_a_replica_takes_over_the_cameras_of_a_dead_one(cluster, tmp_path):
    with Webcam() as webcam, Serve(tmp_path, "ingestion", cluster.environment) as replica:
        cameras = {
            name: {"url": webcam.url("basic"), "every_seconds": 1, "views": [{"pen": name}]}
            for name in "ab"
        }
        farm = new_farm(cluster.ingestion, pens={"a": {}, "b": {}}, cameras=cameras)
        pullers = "SELECT count(DISTINCT puller) FROM cameras WHERE NOT removed"
        eventually(lambda: cluster.sql(pullers) == [(2,)])
        replica.stop()
        died = ago(seconds=-1)
        for pen in "ab":
            eventually(
                lambda pen=pen: list(cluster.aggregation.frame_counts(f"{farm}/pens/{pen}", died))
            )
        remove_cameras(cluster, farm)
