"""Fetch, train, compare with what serves, and hand in."""

import importlib.util
import os
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import TypeAlias

from barncount.client.connection import stamp
from barncount.client.wire import SPECIES_NAMES
from barncount.common.archive import ZipLimits, pack, unpack
from barncount.common.background import Loop
from barncount.common.errors import DatasetError, ServiceError, SettingsError
from barncount.domain.promotion import MIN_FRAMES, objection
from barncount.inference.drafts import camera_of, time_of
from barncount.inference.repository import Model, read_model
from barncount.v1 import jobs_pb2 as pb
from barncount.v1.models_pb2 import ComparedFrame, Comparison
from barncount_training.adapt import taught
from barncount_training.datasets.dataset import Reading, read_dataset
from barncount_training.datasets.example import Example
from barncount_training.evaluation.predictions import counts_by, mean_error
from barncount_training.job.connection import JobConnection
from barncount_training.job.gpu import require_gpu
from barncount_training.job.holdout import hold_out, latest_unseen
from barncount_training.plan import Plan, make_plan
from barncount_training.recipe import named_in
from barncount_training.seen import mark_of, seen_by

HeldOut: TypeAlias = Mapping[str, list[Example]]
_FRAMES_SHOWN = 10
_NOT_FOR_USERS = {"sources", "starter", "teacher", "pool"}


class Attempt:
    def __init__(self, service: JobConnection, scratch: Path) -> None:
        self._service, self._scratch, self._job = service, scratch, service.job()
        self._progress, self._message, self._parent = 0.0, "reading the dataset", self._job.parent
        self._model = cache(self._fetch_model)
        self._seen = cache(lambda model_id: seen_by(self._model(model_id)))
        self._checkpoint_sent = 0

    def run(self) -> None:
        Loop("progress", self._report, rest=self._job.report_every_seconds).start()
        _require_a_trainer()
        plan, held_out = self._prepare()
        candidate = self._train(plan)
        self._message = "comparing it with the model that serves"
        pack(candidate.folder, self._scratch / "candidate.zip")
        self._service.put(pb.JOB_FILE_MODEL, self._scratch / "candidate.zip")
        while True:
            serving = dict(self._service.job().serving)
            try:
                return self._service.finish(
                    list(self._compare(candidate, held_out, serving)), serving
                )
            except ServiceError as error:
                if error.code != "ABORTED":
                    raise

    def _prepare(self) -> tuple[Plan, HeldOut]:
        if refused := named_in(self._job.spec.settings) & _NOT_FOR_USERS:
            raise DatasetError(f"a run can't set {refused.pop()}")
        folder = self._scratch / "dataset"
        archive = self._service.get(pb.JOB_FILE_DATASET, self._scratch / "dataset.zip")
        unpack(archive, folder, ZipLimits())
        archive.unlink()
        return (
            self._prepare_unlabelled(folder)
            if self._job.teacher
            else self._prepare_labelled(folder)
        )

    def _prepare_labelled(self, folder: Path) -> tuple[Plan, HeldOut]:
        described = self._job.dataset
        reading = Reading(
            described.classes, described.label_format or None, described.skip_rejected
        )
        dataset = read_dataset(folder, SPECIES_NAMES[described.species], reading)
        held_out = hold_out(dataset, self._job.serving, self._is_seen)
        held = {camera: [each.path for each in frames] for camera, frames in held_out.items()}
        # The gate would refuse the model, however good.
        if reason := objection(
            [
                Comparison(camera=camera, frames=sum(not self._is_seen(camera, p) for p in paths))
                for camera, paths in held.items()
            ]
        ):
            raise DatasetError(reason)
        reading = replace(reading, held_out=frozenset(chain(*held.values())))
        return self._plan(held, folder, reading), held_out

    def _prepare_unlabelled(self, folder: Path) -> tuple[Plan, HeldOut]:
        pictures = defaultdict(list)
        for path in sorted(folder.iterdir()):
            pictures[camera_of(path) or ""].append(path)
        latest = {
            camera: latest_unseen(camera, own, self._is_seen) for camera, own in pictures.items()
        }
        if not (held := {camera: own for camera, own in latest.items() if len(own) >= MIN_FRAMES}):
            raise DatasetError(
                f"no camera has {2 * MIN_FRAMES} counted pictures that differ from each other, "
                f"with {MIN_FRAMES} new to its model; try again when the animals have moved about"
            )
        plan = self._plan(held, None, None)
        from barncount_training.teaching import Teacher

        teacher = Teacher(self._model(self._job.teacher), plan)
        rest = [
            path for camera, own in held.items() for path in pictures[camera] if path not in own
        ]
        plan = taught(plan, teacher, rest, partial(self._note, 0))
        self._message = "labelling the pictures to compare on"
        return plan, {camera: list(map(teacher.answer, own)) for camera, own in held.items()}

    def _plan(
        self, held: Mapping[str, list[Path]], dataset: Path | None, reading: Reading | None
    ) -> Plan:
        spec, serving = self._job.spec, self._job.serving
        if not (self._parent or spec.architecture):
            served = Counter(serving.get(c, serving[""]) for c in held for _ in held[c])
            self._parent = max(served, key=served.__getitem__, default=serving[""])
        parent = self._model(self._parent) if self._parent else None
        return make_plan(
            dataset,
            SPECIES_NAMES[self._job.dataset.species],
            spec.model_name,
            architecture=spec.architecture or None,
            parent=parent.record.label if parent else None,
            minutes=spec.minutes,
            repository=parent.folder.parent if parent else self._scratch / "models",
            recipe_lines=spec.settings,
            reading=reading,
        )

    def _is_seen(self, camera: str, picture: Path) -> bool:
        """By the camera's model, or by a named parent, whose pictures the candidate inherits."""
        serving = self._job.serving
        models = filter(None, (serving.get(camera, serving[""]), self._job.parent))
        mark = mark_of(picture)
        return any(mark in self._seen(model) for model in models)

    def _train(self, plan: Plan) -> Model:
        from barncount_training.run import train_model

        checkpoint = self._service.get(pb.JOB_FILE_CHECKPOINT, plan.checkpoint)
        self._checkpoint_sent = checkpoint.stat().st_mtime_ns
        if not checkpoint.stat().st_size:
            checkpoint.unlink()
        sender = Loop("checkpoints", lambda: self._send_if_new(checkpoint), rest=1)
        sender.start()
        try:
            return train_model(plan, self._note, partial(print, file=sys.stderr))
        finally:
            sender.stop()

    def _compare(
        self, candidate: Model, held_out: HeldOut, serving: Mapping[str, int]
    ) -> Iterator[Comparison]:
        for camera, examples in held_out.items():
            incumbent = self._model(serving.get(camera, serving[""]))
            seen = seen_by(candidate) | seen_by(incumbent)
            unseen = [example for example in examples if mark_of(example.path) not in seen]
            before, after = counts_by(incumbent, unseen), counts_by(candidate, unseen)
            frames = [
                ComparedFrame(
                    capture_time=stamp(time),
                    labelled=len(example.boxes),
                    serving_count=old,
                    candidate_count=new,
                )
                for example, old, new in zip(unseen, before, after, strict=True)
                if (time := time_of(example.path))
            ]
            teacher = self._job.teacher
            yield Comparison(
                camera=camera,
                frames=len(unseen),
                serving_model=incumbent.record.label,
                serving_error=mean_error(before, unseen),
                candidate_error=mean_error(after, unseen),
                labelled_by=self._model(teacher).record.label if teacher else "",
                latest_frames=frames[-_FRAMES_SHOWN:],
            )

    def _fetch_model(self, model_id: int) -> Model:
        folder = self._scratch / f"model-{model_id}"
        unpack(
            self._service.get(pb.JOB_FILE_MODEL, folder.with_suffix(".zip"), model_id),
            folder,
            ZipLimits(),
        )
        return read_model(next(folder.iterdir()))

    def _note(self, progress: float, message: str) -> None:
        self._progress, self._message = progress, message if progress < 1 else "exporting"

    def _report(self) -> None:
        self._service.report(self._progress, self._message, self._parent)

    def _send_if_new(self, checkpoint: Path) -> None:
        with suppress(FileNotFoundError):
            if (changed := checkpoint.stat().st_mtime_ns) != self._checkpoint_sent:
                self._service.put(pb.JOB_FILE_CHECKPOINT, checkpoint)
                self._checkpoint_sent = changed


def _require_a_trainer() -> None:
    if not importlib.util.find_spec("timm"):
        raise SettingsError(
            "the worker lacks the train extra: run `scripts/install train` in its checkout"
        )
    if os.environ.get("BARNCOUNT_TRAINING_GPU"):
        require_gpu()
