"""A link that is cut in the middle of an upload."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from barncount.client import Client, ServiceError
from tests.installations import ago, new_farm, picture
from tests.link import Link
from tests.servers import eventually


@pytest.mark.parametrize("kind", ["frame", "stream", "dataset"])
def test_it_stores_nothing_and_logs_no_traceback(up, client, tmp_path, kind):
    farm, large = new_farm(client), picture() + os.urandom(8_000_000)
    frame = f"{farm}/cameras/cam", ago(), large
    (archive := tmp_path / "set.zip").write_bytes(large)
    with (
        closing(Link(up.port, 4_000_000)) as link,
        Client(link.address, up.client_env["BARNCOUNT_API_KEY"]) as remote,
        ThreadPoolExecutor() as pool,
    ):
        uploads = {
            "frame": lambda: remote.send_frame(*frame),
            "stream": lambda: list(remote.send_frames([frame], patience=1)),
            "dataset": lambda: remote.training.upload_dataset(f"{farm}/datasets/a", archive, "pig"),
        }
        upload = pool.submit(uploads[kind])
        eventually(lambda: link.uploaded > 2_500_000)
        link.cut()
        with pytest.raises(ServiceError):
            upload.result()
    assert list(client.training.datasets(farm)) == []
    assert not next(client.camera_states(farm)).HasField("last_frame_time")
    assert "Traceback" not in up.log
