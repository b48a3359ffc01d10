"""`barncount forward` on sixteen 1080p RTSP cameras, and what reducing does to the clips' counts.

The cameras are one real clip from a real RTSP server. The figures are the gateway process's alone.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from installation import COMMAND, installation, new_farm

from barncount import Counter
from barncount.cameras.shot import reduced_to
from barncount.gateway.forwarding import pixels_to_send
from barncount.inference.cells import STRIDE
from barncount.local.inputs import read_inputs
from barncount.vision.picture import encode_jpeg

sys.path.append(str(Path(__file__).parents[1]))
from tests.link import Link
from tests.servers import Rtsp

CAMERAS, SETTLE_SECONDS, SECONDS, CLIP = 16, 45, 60, "clips/broilers-house.mp4"


def compare_counts(clip: Path) -> None:
    counter = Counter("pig" if clip.name.startswith("pig") else "chicken")
    pictures = [item.open() for item in read_inputs([str(clip)], 0.5)][:60]
    whole = [encode_jpeg(picture.reduced(1)) for picture in pictures]
    before = list(map(counter.count, whole))
    limit = pixels_to_send(max(each.activation.size for each in before) * STRIDE**2)
    reduced = [encode_jpeg(reduced_to(picture, limit)) for picture in pictures]
    old, new = (
        statistics.mean(r.count for r in rs) for rs in (before, map(counter.count, reduced))
    )
    sizes = (f"{statistics.mean(map(len, images)) / 1000:.0f} kB" for images in (whole, reduced))
    print(
        f"{clip.name}: {len(whole)} frames, {old:.1f} to {new:.1f} ({new / old - 1:+.1%});",
        " to ".join(sizes),
    )


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def measure_gateway(clip: Path, scratch: Path) -> None:
    with (
        installation() as up,
        Rtsp(scratch / "rtsp") as rtsp,
        rtsp.publisher("house", clip),
        closing(Link(int(up.address.rpartition(":")[2]), 10**9)) as link,
    ):
        farm = new_farm(up.client, "chicken", CAMERAS)
        listed = "".join(f"- {{name: {n}, url: '{rtsp.url('house')}'}}\n" for n in range(CAMERAS))
        (scratch / "cameras.yaml").write_text(f"farm: {farm}\ncameras:\n{listed}")
        variables = {
            "BARNCOUNT_ADDRESS": link.address,
            "BARNCOUNT_API_KEY": up.key,
            "MALLOC_ARENA_MAX": "2",
        }
        command = [COMMAND, "forward", scratch / "cameras.yaml", "--spool", scratch / "spool"]
        with subprocess.Popen(command, env=os.environ | variables) as gateway:
            time.sleep(SETTLE_SECONDS)
            cpu, sent = cpu_seconds(gateway.pid), link.uploaded
            time.sleep(SECONDS)
            cpu, sent = (cpu_seconds(gateway.pid) - cpu) / SECONDS, (link.uploaded - sent) / SECONDS
            peak = Path(f"/proc/{gateway.pid}/status").read_text().partition("VmHWM:")[2].split()[0]
            gateway.terminate()
        frames = sum(pen.estimate.frames for pen in up.client.farm_inventory(farm).pens)
    print(f"{CAMERAS} cameras, {frames} frames: {cpu:.1%} of a core, {int(peak) >> 10} MB at most")
    print(f"each: {cpu / CAMERAS:.1%} of a core, {sent * 8 / 1000 / CAMERAS:.0f} kbit/s")


if __name__ == "__main__":
    data = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as folder:
        measure_gateway(data / CLIP, Path(folder))
    for each_clip in sorted(data.glob("clips/*.mp4")):
        compare_counts(each_clip)
