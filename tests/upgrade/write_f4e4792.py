"""Write f4e4792.tar.xz: what a user of that commit stored, on SQLite and on PostgreSQL.

    .venv/bin/python tests/upgrade/write_f4e4792.py

It takes that commit from git and runs its code, so the imports below are that commit's. Only its
starters are replaced, by tiny ones of the same names, which keeps the archive small. Never write
the archive with newer code; for a newer format, add a second archive.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import tarfile
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

COMMIT = "f4e4792"
HERE = Path(__file__).resolve().parent
START = datetime(2025, 3, 3, 9, tzinfo=UTC)
SIZE = (192, 128)
BRIEFLY = ["steps = 2", "batch = 2", "learning_rate = 1e-7", "crop = 128"]


def run_in_the_old_checkout():
    with tempfile.TemporaryDirectory() as old:
        archive = subprocess.check_output(["git", "archive", COMMIT], cwd=HERE.parents[1])
        subprocess.run(["tar", "-x"], input=archive, cwd=old, check=True)
        Path(old, ".tools").symlink_to(HERE.parents[1] / ".tools")
        environment = os.environ | {"PYTHONPATH": f"{old}/services:{old}/training:{old}"}
        command = [sys.executable, HERE / Path(__file__).name, "--in-the-old-checkout"]
        subprocess.run(command, cwd=old, env=environment, check=True)


def drawn(species, columns, seed):
    from barncount.vision.drawn import draw_pen
    from barncount.vision.picture import encode_jpeg

    pixels, boxes = draw_pen(species, columns, 2, SIZE, seed, {"pig": 52, "chicken": 30}[species])
    return encode_jpeg(pixels), boxes


def write_labels(folder, pictures):
    """In the YOLO format, in a folder that has the camera's name."""
    for seed in range(pictures):
        image, boxes = drawn("pig", 2 + seed % 2, seed)
        (folder / "a").mkdir(parents=True, exist_ok=True)
        (folder / f"a/{seed}.jpg").write_bytes(image)
        rows = (
            f"0 {(x1 + x2) / 2} {(y1 + y2) / 2} {x2 - x1} {y2 - y1}\n"
            for x1, y1, x2, y2 in (boxes / (SIZE * 2)).tolist()
        )
        (folder / f"a/{seed}.txt").write_text("".join(rows))
    (folder / "classes.txt").write_text("pig\n")
    return folder


def train_pig(labels, out, lines, *options):
    command = [sys.executable, "-m", "barncount", "train", labels, "--species=pig", "--name=pig"]
    settings = (f"--set={line}" for line in ["starter = true", "try_int8 = false", *lines])
    subprocess.run([*command, "--out", out, *options, *settings], check=True)


def write_chicken(folder):
    """No chicken network is small enough, so this one counts white pixels."""
    import msgspec
    import numpy as np
    import onnx
    from onnx import TensorProto, helper, numpy_helper

    from barncount.inference.record import Record, Settings
    from barncount.vision.picture import Picture
    from barncount_training.card import triton_config

    image, birds = drawn("chicken", 3, 0)
    cells_a_bird = (Picture.open(image).reduced(1).min(axis=2) > 180).sum() / 64 / len(birds)
    constants = {"white": 180, "channels": [1, 0, 1 / cells_a_bird]}
    nodes = [
        helper.make_node("Cast", ["pixels"], ["floats"], to=TensorProto.FLOAT),
        helper.make_node("Transpose", ["floats"], ["planes"], perm=[0, 3, 1, 2]),
        helper.make_node("ReduceMin", ["planes", "axes"], ["darkest"]),
        helper.make_node("Greater", ["darkest", "white"], ["is_bird"]),
        helper.make_node("Cast", ["is_bird"], ["bird"], to=TensorProto.FLOAT),
        helper.make_node("AveragePool", ["bird"], ["pooled"], kernel_shape=[8, 8], strides=[8, 8]),
        helper.make_node("Transpose", ["pooled"], ["cover"], perm=[0, 2, 3, 1]),
        helper.make_node("Mul", ["cover", "channels"], ["cells"]),
    ]
    graph = helper.make_graph(
        nodes,
        "white",
        [helper.make_tensor_value_info("pixels", TensorProto.UINT8, [None, None, None, 3])],
        [helper.make_tensor_value_info("cells", TensorProto.FLOAT, [None, None, None, 3])],
        [
            numpy_helper.from_array(np.array([1]), "axes"),
            *(numpy_helper.from_array(np.float32(v), name) for name, v in constants.items()),
        ],
    )
    (folder / "1").mkdir(parents=True)
    model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 18)])
    onnx.save(model, folder / "1/model.onnx")
    settings = Settings(first_pixels=SIZE[0] * SIZE[1], max_pixels=1)
    record = Record(
        name="chicken", version=1, species="chicken", architecture="none", settings=settings
    )
    (folder / "config.pbtxt").write_text(triton_config(record, 3))
    (folder / "model.json").write_bytes(msgspec.json.encode(record))


def send(client, farm, camera, species="pig"):
    from tests.installations import counted, send_all

    frames = [(START + timedelta(minutes=n), drawn(species, 3, 20 + n)[0]) for n in range(3)]
    send_all(client, f"{farm}/cameras/{camera}", frames)
    counted(client, f"{farm}/pens/{camera}", len(frames))


def new_farm(client, name, **species_of_pens):
    """Each pen has a camera of the same name."""
    from tests import installations

    pens = {
        pen: {"species": f"SPECIES_{species.upper()}", "alert_after_seconds": 3}
        for pen, species in species_of_pens.items()
    }
    cameras = {pen: [{"pen": pen}] for pen in pens}
    farm = installations.new_farm(
        client, name=f"farms/{name}", pens=pens, cameras=cameras, time_zone="Europe/Berlin"
    )
    for pen, species in species_of_pens.items():
        send(client, farm, pen, species)
    return farm


def train(client, farm, labels, name):
    dataset = client.training.upload_dataset(f"{farm}/datasets/spring", labels, "pig").name
    *_, run = client.training.watch_run(
        client.training.start_run(dataset, name, settings=BRIEFLY).name
    )
    assert run.promoted_to == [f"{farm}/cameras/a"], run


def use(client, labels, silent_url):
    """North has a hand count and a child of pig:1; south has none, and its own pig-thorough."""
    from tests.servers import eventually

    north, south = (
        new_farm(client, n, a="pig", b="pig", hens="chicken") for n in ("north", "south")
    )
    client.book.record(f"{north}/pens/b", "hand-count", 7, time=START, note="by the door")
    client.book.record(f"{north}/pens/b", "death", 1, time=START + timedelta(hours=1))
    client.book.record(f"{south}/pens/b", "arrival", 6, time=START)
    train(client, north, labels, "north")
    train(client, south, labels, "pig-thorough")
    *_, recount = client.recounts.watch(client.recounts.start(f"{north}/pens/a").name)
    assert recount.active, recount
    client.alerts.acknowledge(eventually(lambda: list(client.alerts.of(north)))[0].name)
    eventually(lambda: list(client.alerts.of(south)) and list(client.alerts.of("farms/west")))
    client.alerts.create_webhook(north, silent_url)
    farm = client.get_farm(south)
    farm.cameras.add(id="spare", url=silent_url)
    client.apply_farm(farm)
    revoked = client.create_key("manage", [south], label="lost")
    client.revoke_key(revoked.key.name)
    return {"reader": client.create_key("read", [north]).secret, "revoked": revoked.secret}


def write_installation(out, labels, own_models, **settings):
    from answers import answers

    from tests.installations import Up, variables

    settings |= {"picture_days": 36_500, "allowed_networks": "127.0.0.1/32", "web_port": 0}
    up = Up(Path(f"up-{out.name}").absolute(), **settings)
    plain = up.environment
    up.environment = plain | variables({"model_repository": own_models})
    with up, up.client() as client:  # West keeps the user's own pig:2, which serves by default.
        client.models.promote(new_farm(client, "west", a="pig"), "pig:2")
    up.environment = plain
    with socket.create_server(("127.0.0.1", 0)) as silent, up, up.client() as client:
        keys = use(client, labels, f"http://127.0.0.1:{silent.getsockname()[1]}/")
        noted = {"secrets": keys, "answers": answers(client)}
        up.process.terminate()
        up.process.wait()
    shutil.copytree(up.data, out / "data", ignore=shutil.ignore_patterns("redis*", "lock"))
    (out / "noted.json").write_text(json.dumps(noted, indent=1))


def write_spool(folder):
    from barncount.herd.times import now

    from barncount.cameras.shot import Shot
    from barncount.gateway import clock
    from barncount.gateway.spool import Spool

    spool = Spool(folder, 2**20, boot="an earlier boot")
    spool.learn_time(now() - clock.uptime())
    spool.add("a", Shot(now(), b"the first picture"))
    spool.add("b", Shot(now(), b"the second picture"))
    spool.close()


def write_archive():
    from tests.servers import Postgres, tool

    out, starters = Path("out").absolute(), Path("model_repository")
    shutil.rmtree(starters)
    write_chicken(starters / "chicken-v1")
    tiny = ["network.width = 0.05", "frame.size = 160", "frame.mosaic = 0", "steps = 500"]
    options = ["--arch=yolov5s", "--recipe=recipes/two-cores-yolo.toml"]
    train_pig(write_labels(Path("many"), 20), starters, tiny, *options)
    train_pig("many", out / "models", BRIEFLY, "--from=pig")
    shutil.rmtree(out / "models/.runs")

    labels = write_labels(Path("spring"), 10)
    write_installation(out / "sqlite", labels, out / "models")
    with Postgres(Path("postgres").absolute()) as postgres:
        url = postgres.new_database()
        write_installation(out / "postgresql", labels, out / "models", database_url=url)
        dump = out / "postgresql/dump.sql"
        subprocess.run([tool("pg_dump"), "--no-owner", "--file", dump, url], check=True)
    write_spool(out / "spool")

    def without_owner(member):
        return member.replace(uid=0, gid=0, uname="", gname="", deep=False)

    with tarfile.open(HERE / f"{COMMIT}.tar.xz", "w:xz", preset=9) as archive:
        archive.add(out, ".", filter=without_owner)


if __name__ == "__main__":
    write_archive() if sys.argv[1:] else run_in_the_old_checkout()
