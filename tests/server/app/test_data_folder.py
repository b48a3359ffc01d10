"""`barncount up` on a folder that is full, or has lost its objects."""

import shutil
from contextlib import suppress
from pathlib import Path

import httpx

from barncount.client.export import daily_csv
from tests.installations import Up, ago, counted, new_farm, picture, refused
from tests.servers import Server, eventually, tool


class SmallDisk(Server):
    """A disk in memory, at `folder`/barn data for the commands that begin with `enter`."""

    def __init__(self, folder):
        mount = 'mount -t tmpfs -o size=300m disk "barn data" && echo mounted && exec sleep 3600'
        super().__init__(folder, [tool("unshare"), "--map-root-user", "--mount", "sh", "-c", mount])
        (folder / "barn data").mkdir()

    def ready(self):
        self.enter = [tool("nsenter"), f"--target={self.process.pid}", "--user", "--mount"]
        self.enter += ["--preserve-credentials", "--wd"]
        self.path = Path(f"/proc/{self.process.pid}/cwd/barn data")
        return "mounted" in self.log

    def leave_free(self, size):
        with (self.path / "other").open("ab", buffering=0) as other, suppress(OSError):
            while shutil.disk_usage(self.path).free > size:
                other.write(bytes(2**20))


def test_a_full_disk_refuses_frames_and_stops_nothing_else(tmp_path):
    with SmallDisk(tmp_path / "disk") as disk:
        up = Up(tmp_path / "up")
        up.command, up.data = [*disk.enter, *up.command], disk.path
        with up, up.client() as client:
            farm = new_farm(client)
            camera, pen = f"{farm}/cameras/cam", f"{farm}/pens/pen"
            client.send_frame(camera, ago(), picture())
            counted(client, pen, 1)

            disk.leave_free(20 * 2**20)
            with refused("RESOURCE_EXHAUSTED", "disk is nearly full"):
                client.send_frame(camera, ago(), picture())
            health = httpx.get(f"{up.client_env['BARNCOUNT_WEB']}/health", timeout=90)
            assert health.status_code == 503

            up.stop()
            disk.leave_free(0)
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
