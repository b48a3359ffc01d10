"""Corrections, and what is refused before any training."""

from datetime import UTC

import pytest

from barncount.server.services.training.corrections import Entry, missing
from barncount.v1.common_pb2 import TASK_STATE_FAILED
from tests import scenes
from tests.installations import ago, counted, new_farm, refused, send_all, varied_picture
from tests.people import join

BOX = (0.1, 0.2, 0.3, 0.4)


def filmed(client, images):
    """A new farm's camera, and the times of its pictures."""
    farm, times = new_farm(client), [ago(minutes=30 - n) for n in range(len(images))]
    send_all(client, f"{farm}/cameras/cam", zip(times, images, strict=True))
    counted(client, f"{farm}/pens/pen", len(images))
    return f"{farm}/cameras/cam", times


def test_a_correction_outlasts_its_frames_picture(up, client):
    images = [varied_picture(n) + b"outlasts" for n in range(2)]
    camera, (kept, lost) = filmed(client, images)
    revision = client.training.save_correction(camera, kept, [BOX])
    for path in up.data.glob("**/pictures/*/*/*-*"):
        if path.is_file() and path.read_bytes() in images:
            path.unlink()
    with refused("NOT_FOUND", "no longer kept"):
        client.training.save_correction(camera, lost, [BOX])
    client.training.save_correction(camera, kept, [BOX, BOX], revision)
    found = client.training.correction(camera, kept)
    assert (found.image, len(found.correction.marks)) == (images[0], 2)
    client.training.delete_correction(camera, kept)
    with refused("NOT_FOUND", "no longer kept"):
        client.training.correction(camera, kept)


def test_corrections_follow_a_renamed_camera_and_not_its_old_name(client):
    camera, (time,) = filmed(client, [varied_picture(0)])
    client.training.save_correction(camera, time, [BOX])
    client.setup.rename_camera(camera, "cam-2")
    views = {name: [{"pen": "pen", "floor": "all"}] for name in ("cam", "cam-2")}
    new_farm(client, name=camera.removesuffix("/cameras/cam"), cameras=views)
    found = [client.training.corrections(name)[0].frames for name in (camera, f"{camera}-2")]
    assert list(map(len, found)) == [0, 1]


def test_marks_outside_the_picture_or_without_area_are_refused(client):
    camera, (time,) = filmed(client, [varied_picture(0)])
    for box in [(10, 20, 30, 40), (0.3, 0.2, 0.1, 0.4), (0, 0, 0, 1), (0, 0, 1, float("nan"))]:
        with refused("INVALID_ARGUMENT", "mark 2 is no box"):
            client.training.save_correction(camera, time, [BOX, box])
    with refused("INVALID_ARGUMENT", "up to 5,000"):
        client.training.save_correction(camera, time, [BOX] * 5001)
    assert not client.training.corrections(camera)[0].frames


def test_twins_are_neither_offered_nor_exported_and_export_says_so(cli, client):
    images = [varied_picture(n % 3) + bytes([n]) for n in range(6)]
    camera, times = filmed(client, images)
    client.training.save_correction(camera, times[0], [])
    offered = client.training.correction(camera, skipped=[times[4]]).correction
    assert offered.capture_time.ToDatetime(UTC) in times[2::3]
    with refused("NOT_FOUND", "no more pictures"):
        client.training.correction(camera, skipped=times[1:3])
    assert cli("dataset", "export", camera, "--out", "set").stdout.splitlines()[1] == (
        "That is fewer than 20. Frames whose pictures are still kept: 6. "
        "Nearly the same as those chosen: 3."
    )


def test_a_run_with_too_few_pictures_is_refused_before_it_trains(client, tmp_path):
    camera, times = filmed(client, [varied_picture(n) for n in range(3)])
    farm, training = camera.partition("/cameras")[0], client.training
    training.save_correction(camera, times[0], [BOX])
    with refused("FAILED_PRECONDITION", "cam needs 7 more stored pictures"):
        training.start_run(farm, "north")
    with refused("FAILED_PRECONDITION", "cam needs 9 more corrected pictures"):
        training.start_run(f"{farm}/pens/pen", "north", corrections=True)
    labels = scenes.write_coco(tmp_path, "pig", 8).parent
    dataset = training.upload_dataset(f"{farm}/datasets/set", labels, "pig").name
    *_, run = training.watch_run(training.start_run(dataset, "north", minutes=1).name)
    assert (run.state, run.progress) == (TASK_STATE_FAILED, 0)
    assert "has 4 frames that neither model trained on, and needs 5" in run.message


@pytest.mark.parametrize(("saved", "seen", "wanted"), [(0, 0, 10), (10, 5, 0), (20, 18, 3)])
def test_pictures_that_the_serving_model_learnt_from_cannot_judge_it(saved, seen, wanted):
    index = {moment: Entry(1, str(moment)) for moment in range(saved)}
    assert missing(index, set(map(str, range(seen)))) == wanted


def test_a_keepers_corrections_are_in_the_audit_log(up, client):
    camera, (time,) = filmed(client, [varied_picture(0)])
    farm = camera.removesuffix("/cameras/cam")
    address, token = join(client, {farm: "keep"})
    with up.client(token) as keeper:
        for _ in range(2):
            keeper.training.save_correction(camera, time, [BOX])
        keeper.training.delete_correction(camera, time)
    assert [(event.who, event.text) for event in client.audit.events(farm)][:3] == [
        (address, "Deleted a corrected picture of camera cam"),
        (address, "Corrected a picture of camera cam to 1 pig"),
        (address, "Chose a password through a link"),
    ]
