"""Single photos, whose shapes don't repeat."""

from pathlib import Path

from barncount.vision.picture import encode_jpeg
from tests import scenes
from tests.installations import Up


def test_photos_of_many_shapes_take_little_more_memory_than_a_few(tmp_path):
    """OpenVINO would keep kernels for each shape. Only a CPU with bfloat16 can show that."""

    def megabytes_after(sizes):
        for size in sizes:
            assert client.detect_pigs(encode_jpeg(scenes.pen(size=size)[0])).result.count
        status = Path(f"/proc/{up.process.pid}/status").read_text()
        return int(status.partition("RssAnon:")[2].split()[0]) / 1024

    sizes = [(width, height) for width in range(1200, 599, -75) for height in range(900, 399, -100)]
    with Up(tmp_path, threads=1) as up, up.client() as client:
        few = megabytes_after(sizes[:5])
        assert megabytes_after(sizes[5:]) < few + 60
