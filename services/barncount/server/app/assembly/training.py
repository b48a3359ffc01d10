"""The training service."""

from functools import partial

from barncount.common.archive import ZipLimits
from barncount.common.background import Loop
from barncount.server.app.assembly.parts import Assembly, Backends
from barncount.server.registry.engines import TritonEngines
from barncount.server.registry.upkeep import clear_unfinished, keep_replicas
from barncount.server.services.training.datasets import Datasets
from barncount.server.services.training.jobs import JobService
from barncount.server.services.training.model_service import ModelService
from barncount.server.services.training.publishing import Publisher
from barncount.server.services.training.runners import CeleryRunner, KubernetesRunner
from barncount.server.services.training.service import TrainingService


def assemble(on: Backends) -> Assembly:
    settings, engines, lease = on.settings, on.engines(), on.settings.lease_seconds
    limits = ZipLimits(settings.max_dataset_files, int(settings.max_unpacked_mb * 2**20))
    datasets = Datasets(on.database, on.objects, int(settings.max_dataset_mb * 2**20), limits)
    runner = Loop("training runs", _runner(on).step, rest=min(2, lease / 2))
    loops = [
        runner,
        Loop("unfinished versions", partial(clear_unfinished, on.database, on.objects), 3600),
    ]
    if isinstance(engines, TritonEngines):
        keep = partial(keep_replicas, on.database, on.registry, engines, settings.second_opinions)
        loops.append(Loop("Triton's replicas", keep, rest=lease / 2))
    return Assembly(
        [
            TrainingService(datasets, on.registry, settings.max_run_minutes, runner.wake),
            ModelService(on.database, on.registry, engines),
            JobService(Publisher(on.database, on.registry, engines), on.objects, lease),
        ],
        loops,
    )


def _runner(on: Backends) -> CeleryRunner | KubernetesRunner:
    settings = on.settings
    if settings.runner == "celery":
        return CeleryRunner(on.database, on.queue("training"), settings.lease_seconds)
    from barncount.server.services.training.kubernetes_jobs import (  # Slow to load.
        Jobs,
        JobSettings,
    )

    job = JobSettings(
        settings.need("job_image"),
        settings.need("job_namespace"),
        settings.job_gpus,
        settings.job_slack_minutes,
        settings.job_environment(),
        settings.job_overrides,
    )
    return KubernetesRunner(on.database, Jobs(job, settings.kubeconfig), settings.jobs_at_once)
