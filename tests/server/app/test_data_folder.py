"""`barncount up` on a folder that is full, or has lost its objects."""

import shutil

import httpx

from barncount.client.export import daily_csv
from tests.installations import Up, ago, counted, new_farm, picture, refused
from tests.servers import eventually
from tests.small_disk import SmallDisk, fill


def test_a_full_disk_refuses_frames_and_stops_nothing_else(tmp_path):
    with SmallDisk(tmp_path / "disk", "barn data", 300) as disk:
        up = Up(tmp_path / "up")
        up.command, up.data = [*disk.enter, *up.command], disk.path
        with up, up.client() as client:
            farm = new_farm(client)
            camera, pen = f"{farm}/cameras/cam", f"{farm}/pens/pen"
            client.send_frame(camera, ago(), picture())
            counted(client, pen, 1)

            fill(disk.path, 20 * 2**20)
            with refused("RESOURCE_EXHAUSTED", "disk is nearly full"):
                client.send_frame(camera, ago(), picture())
            health = httpx.get(f"{up.client_env['BARNCOUNT_WEB']}/health", timeout=90)
            assert health.status_code == 503

            up.stop()
            fill(disk.path)
            up.start().wait()
            eventually(lambda: b",pen,pig,8," in daily_csv(client, farm, None, None))

            (disk.path / "other").unlink()
            client.send_frame(camera, ago(), picture())
            assert [row.count for row in counted(client, pen, 2)] == [8, 8]


def test_counting_goes_on_after_the_objects_are_lost(tmp_path):
    with Up(tmp_path) as up, up.client() as client:
        farm = new_farm(client)
        up.stop()
        shutil.rmtree(up.data / "objects")
        up.start().wait()
        client.send_frame(f"{farm}/cameras/cam", ago(), picture())
        assert counted(client, f"{farm}/pens/pen", 1)[0].count == 8
        assert client.models.download(farm, "pig", tmp_path / "models").is_dir()
