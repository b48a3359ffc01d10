"""Fetch, train, compare with what serves, and hand in."""

import importlib.util
import os
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from barncount.client.wire import SPECIES_NAMES
from barncount.common.archive import ZipLimits, pack, unpack
from barncount.common.background import Loop
from barncount.common.errors import DatasetError, ServiceError, SettingsError
from barncount.inference.ensemble import Ensemble, Member
from barncount.inference.repository import Model, read_model
from barncount.v1 import jobs_pb2 as pb
from barncount.v1.models_pb2 import Comparison
from barncount_training.datasets.dataset import Reading, read_dataset
from barncount_training.datasets.example import Example
from barncount_training.evaluation.predictions import predict
from barncount_training.job.connection import JobConnection
from barncount_training.job.gpu import require_gpu
from barncount_training.job.holdout import hold_out
from barncount_training.plan import Plan, make_plan
from barncount_training.recipe import named_in
from barncount_training.seen import mark_of, seen_by

_NOT_FOR_USERS = {"sources", "starter", "teacher", "pool"}


class Attempt:
    def __init__(self, service: JobConnection, scratch: Path) -> None:
        self._service, self._scratch, self._job = service, scratch, service.job()
        self._progress, self._message, self._parent = 0.0, "reading the dataset", self._job.parent
        self._model = cache(self._fetch_model)
        self._checkpoint_sent = 0

    def run(self) -> None:
        Loop("progress", self._report, rest=self._job.report_every_seconds).start()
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

    def _prepare(self) -> tuple[Plan, dict[str, list[Example]]]:
        spec, described = self._job.spec, self._job.dataset
        if refused := named_in(spec.settings) & _NOT_FOR_USERS:
            raise DatasetError(f"a run can't set {refused.pop()}")
        folder, species = self._scratch / "dataset", SPECIES_NAMES[described.species]
        archive = self._service.get(pb.JOB_FILE_DATASET, self._scratch / "dataset.zip")
        unpack(archive, folder, ZipLimits())
        archive.unlink()
        answers = described.classes, described.label_format or None, described.skip_rejected
        reading = Reading(*answers)
        serving = self._job.serving
        held_out = hold_out(read_dataset(folder, species, reading), serving)
        if not (self._parent or spec.architecture):
            served = Counter(serving.get(c, serving[""]) for c in held_out for _ in held_out[c])
            self._parent = max(served, key=served.__getitem__, default=serving[""])
        parent = self._model(self._parent) if self._parent else None
        plan = make_plan(
            folder,
            species,
            spec.model_name,
            architecture=spec.architecture or None,
            parent=parent.record.label if parent else None,
            minutes=spec.minutes,
            repository=parent.folder.parent if parent else self._scratch / "models",
            recipe_lines=spec.settings,
            reading=replace(
                reading, held_out=frozenset(e.path for each in held_out.values() for e in each)
            ),
        )
        return plan, held_out

    def _train(self, plan: Plan) -> Model:
        if not importlib.util.find_spec("timm"):
            raise SettingsError(
                "the worker lacks the train extra: run `scripts/install train` in its checkout"
            )
        if os.environ.get("BARNCOUNT_TRAINING_GPU"):
            require_gpu()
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
        self, candidate: Model, held_out: Mapping[str, list[Example]], serving: Mapping[str, int]
    ) -> Iterator[Comparison]:
        for camera, examples in held_out.items():
            incumbent = self._model(serving.get(camera, serving[""]))
            seen = seen_by(candidate) | seen_by(incumbent)
            unseen = [example for example in examples if mark_of(example.path) not in seen]
            yield Comparison(
                camera=camera,
                frames=len(unseen),
                serving_model=incumbent.record.label,
                serving_error=_mean_error(incumbent, unseen),
                candidate_error=_mean_error(candidate, unseen),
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


def _mean_error(model: Model, examples: list[Example]) -> float:
    ensemble = Ensemble((Member.load(model),))
    return sum(abs(each.error) for each in predict(examples, ensemble)) / max(len(examples), 1)
