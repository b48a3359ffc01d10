"""The starters on Triton's GPU: counts against the CPU's, and frames a second beside YOLO26n."""

import argparse
import itertools
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

import cv2
import msgspec
import numpy as np
import onnx
import yaml
from footage import CLIPS, FULL_HD, write_frames
from onnx import TensorProto, helper, numpy_helper
from throughput import HERE, OFFLINE

from barncount.common.errors import OutageError
from barncount.common.turns import JOBS_A_THREAD
from barncount.domain.species import Species
from barncount.inference import cells, onnx_runtime
from barncount.inference.counting import count_picture
from barncount.inference.ensemble import Ensemble, Member
from barncount.inference.repository import CONFIG, GRAPH, find_model
from barncount.inference.staging import GpuModel, GpuOptions, optimization
from barncount.inference.triton import Replica, Session
from barncount.server.services.counting.pool import Pool
from barncount.vision.picture import Picture

CHART = yaml.safe_load((HERE.parent / "helm/barncount/values.yaml").read_text())
PORT, PATIENCE = 19_091, 120
PEER_SIZE, PEER_BATCH = (640, 384), 8
Job = Callable[[], object]


def on_triton(species: Species, run: argparse.Namespace) -> Member:
    model = find_model(None, species)
    staged = GpuModel(
        f"benchmark-{model.folder.name}",
        lambda: {path: (model.folder / path).read_bytes() for path in (CONFIG, GRAPH)},
        model.record,
        run.options,
        is_default=True,
    )
    return Member(
        partial(staged.run, Replica(run.triton, not run.cpu), seconds=PATIENCE), model.record
    )


def compare_counts(species: Species, run: argparse.Namespace) -> None:
    paths = [
        labels.parent / image["file_name"]
        for labels in sorted(run.data.glob(f"{species}s/*/train.json"))
        for image in msgspec.json.decode(labels.read_bytes())["images"]
    ]
    paths = paths[:: -(-len(paths) // run.pictures)]
    model, pool = find_model(None, species), Pool(run.threads, "compare")
    members = Member(onnx_runtime.load(model.folder / GRAPH), model.record), on_triton(species, run)

    def count(member: Member, path: Path) -> float:
        return count_picture(Picture.open(path), Ensemble((member,))).fractional_count or 0

    futures = [[pool.submit(partial(count, each, path)) for path in paths] for each in members]
    on_cpu, staged = np.array([[future.result() for future in row] for row in futures])
    gaps = np.abs(staged - on_cpu)
    print(
        f"{model.record.label}, {len(paths)} pictures, against the CPU in float32: "
        f"{(staged.round() != on_cpu.round()).sum()} counts differ. Before rounding, the mean gap "
        f"is {gaps.mean():.4f}, the largest {gaps.max():.3f}, and the totals differ by "
        f"{staged.sum() / on_cpu.sum() - 1:+.3%}."
    )


def own_jobs(
    species: Species, jpegs: list[bytes], run: argparse.Namespace
) -> tuple[int, list[Job], list[Job]]:
    """Frames to a job, jobs from JPEG, and jobs from tensors. The camera's scale is known."""
    member, passes = on_triton(species, run), []

    def count(jpeg: bytes, member: Member = member) -> object:
        return count_picture(Picture.open(jpeg), Ensemble((member,)), scale=scale)

    def noted(batch: np.ndarray) -> np.ndarray:
        passes.append(batch)
        return member.engine(batch)

    scale = count_picture(Picture.open(jpegs[0]), Ensemble((member,))).scale
    count(jpegs[0], Member(noted, member.record))
    return 1, [partial(count, jpeg) for jpeg in jpegs], [lambda: list(map(member.engine, passes))]


def peer_jobs(
    graph: Path, jpegs: list[bytes], run: argparse.Namespace
) -> tuple[int, list[Job], list[Job]]:
    """It gets full batches of one shape, our decoder and our engine, and is spared suppression."""
    name = f"benchmark-yolo26n.{run.engine.replace('-', '_')}"
    replica = Replica(run.triton, not run.cpu)
    session = Session(name, partial(peer_files, name, graph, run.options), gives_way=True)

    def decoded() -> np.ndarray:
        return np.stack([Picture.open(jpeg).resized(PEER_SIZE) for jpeg in jpegs[:PEER_BATCH]])

    def count(batch: np.ndarray) -> object:
        return (replica.infer(session, {cells.INPUT: batch}, PATIENCE) > 0.25).sum(axis=2)

    count(batch := decoded())
    return PEER_BATCH, [lambda: count(decoded())], [partial(count, batch)]


def export_peer(scratch: Path) -> Path:
    options = f"format='onnx', imgsz={PEER_SIZE[::-1]}, batch={PEER_BATCH}, opset=18, device='cpu'"
    script = f"import ultralytics; ultralytics.YOLO('yolo26n.yaml').export({options})"
    environment = os.environ | OFFLINE | {"YOLO_CONFIG_DIR": str(scratch)}
    subprocess.check_output([HERE / ".peer/bin/python", "-c", script], cwd=scratch, env=environment)
    return scratch / "yolo26n.onnx"


def peer_files(name: str, path: Path, options: GpuOptions) -> dict[str, bytes]:
    """So that the wire holds it back no more than ours, it takes bytes and gives best scores."""
    model, shape = onnx.load(path), [PEER_BATCH, *PEER_SIZE[::-1], 3]
    graph, (boxes,) = model.graph, model.graph.output
    _, channels, anchors = (dim.dim_value for dim in boxes.type.tensor_type.shape.dim)
    dims = [PEER_BATCH, 1, anchors]
    constants = {"white": np.float32(255), "first": [4], "last": [channels], "axis": [1]}
    graph.initializer.extend(numpy_helper.from_array(np.array(v), k) for k, v in constants.items())
    graph.node.insert(0, helper.make_node("Cast", [cells.INPUT], ["rows"], to=TensorProto.FLOAT))
    graph.node.insert(1, helper.make_node("Transpose", ["rows"], ["planes"], perm=[0, 3, 1, 2]))
    graph.node.insert(2, helper.make_node("Div", ["planes", "white"], [graph.input[0].name]))
    graph.node.append(helper.make_node("Slice", [boxes.name, "first", "last", "axis"], ["scores"]))
    graph.node.append(helper.make_node("ReduceMax", ["scores", "axis"], [cells.OUTPUT]))
    graph.input[0].CopyFrom(helper.make_tensor_value_info(cells.INPUT, TensorProto.UINT8, shape))
    boxes.CopyFrom(helper.make_tensor_value_info(cells.OUTPUT, TensorProto.FLOAT, dims))
    config = f"""
        input {{ name: "{cells.INPUT}" data_type: TYPE_UINT8 dims: {shape} }}
        output {{ name: "{cells.OUTPUT}" data_type: TYPE_FP32 dims: {dims} }}
        {optimization(name, options)}"""
    return {CONFIG: config.encode(), GRAPH: model.SerializeToString()}


def send(make_jobs: Callable, run: argparse.Namespace, together: object) -> list[float]:
    """One process's frames a second, from JPEG and from tensors."""
    cv2.setNumThreads(1)  # As the services do.
    (frames, *kinds), pool, rates = make_jobs(), Pool(run.threads, "sender"), []
    for jobs in kinds:
        together.wait(PATIENCE)
        under_way, sent, started = deque(), 0, time.perf_counter()
        for job in itertools.cycle(jobs):
            if time.perf_counter() - started > run.seconds:
                break
            under_way.append(pool.submit(job))
            sent += frames
            if len(under_way) * frames >= 2 * JOBS_A_THREAD * run.threads:
                under_way.popleft().result()
        for future in under_way:
            future.result()
        rates.append(sent / (time.perf_counter() - started))
    return rates


def compare_speeds(run: argparse.Namespace, scratch: Path) -> None:
    peer, context = export_peer(scratch), multiprocessing.get_context("spawn")
    print(f"Frames a second, from {run.processes} processes of {run.threads} threads")
    print(f"{'':44}{'JPEG':>9}{'tensors':>9}")
    with context.Manager() as manager, ProcessPoolExecutor(run.processes, context) as senders:
        for clip, species in CLIPS.items():
            frames = write_frames(run.data / clip, scratch / Path(clip).stem, 16, FULL_HD)
            jpegs = [frame.read_bytes() for frame in frames]
            for name, make_jobs in {
                "barncount": partial(own_jobs, species, jpegs, run),
                "YOLO26n": partial(peer_jobs, peer, jpegs, run),
            }.items():
                make_jobs()  # So that only one process loads the model.
                one = partial(send, make_jobs, run, manager.Barrier(run.processes))
                futures = [senders.submit(one) for _ in range(run.processes)]
                from_jpeg, from_tensors = np.sum([future.result() for future in futures], axis=0)
                print(f"{clip:32}{name:12}{from_jpeg:9.1f}{from_tensors:9.1f}")


@contextmanager
def own_triton(on_cpu: bool, scratch: Path) -> Iterator[str]:
    if on_cpu:
        sys.path.append(str(HERE.parent))
        from tests.servers import Triton

        with Triton(scratch / "triton") as server:
            yield server.address
        return
    address = f"127.0.0.1:{PORT}"
    command = f"""docker run --detach --rm --pull=never --gpus=1 --publish={address}:8001
        --tmpfs=/models {CHART["triton"]["image"]} tritonserver --model-repository=/models
        --model-control-mode=explicit --strict-readiness=false --allow-http=false"""
    container = subprocess.check_output(command.split(), text=True).strip()
    try:
        for _ in range(PATIENCE):
            with suppress(OutageError):
                Replica(address, on_gpu=True).loaded()
                break
            time.sleep(1)
        yield address
        subprocess.run(["nvidia-smi", "--query-gpu=name,memory.used", "--format=csv"], check=True)
    finally:
        subprocess.check_output(["docker", "kill", container])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("data", type=Path)
    add("--engine", choices=["cuda", "tensorrt", "tensorrt-float16"], default="cuda")
    add("--triton", metavar="HOST:PORT", help="use this Triton, instead of starting one in Docker")
    add("--cpu", action="store_true", help="try it all on the CPU, with the tests' Triton")
    add("--pictures", type=int, default=300, help="the most of each species to compare")
    add("--seconds", type=float, default=10, help="for each speed")
    add("--processes", type=int, default=max(1, cv2.getNumberOfCPUs() // 2))
    add("--threads", type=int, default=CHART["countingThreads"])
    run = parser.parse_args()
    run.options = GpuOptions(run.engine, CHART["triton"]["arenaMegabytes"])
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        run.triton = run.triton or stack.enter_context(own_triton(run.cpu, Path(folder)))
        for species in dict.fromkeys(CLIPS.values()):
            compare_counts(species, run)
        compare_speeds(run, Path(folder))


if __name__ == "__main__":
    main()
