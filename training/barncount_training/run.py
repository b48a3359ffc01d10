"""A training run from plan to model version."""

import ctypes
import platform
from collections.abc import Callable

import cv2
import torch
from filelock import FileLock, Timeout

from barncount.common.errors import ModelError
from barncount.inference.repository import Model
from barncount_training.augment.sampler import make_sampler
from barncount_training.networks import build_network
from barncount_training.plan import Plan
from barncount_training.trainer import Progress, Trainer
from barncount_training.versions import load_weights, write_version

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def train_model(
    plan: Plan, report: Callable[[float, str], None], announce: Callable[[str], None]
) -> Model:
    """`report` gets the share of the time that is spent, and a note."""
    checkpoint = plan.checkpoint
    checkpoint.parent.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(checkpoint.parent / f"{plan.name}.lock", timeout=0):
            model = _train(plan, report, announce)
            checkpoint.unlink()
            return model
    except Timeout:
        raise ModelError(f"another run is training '{plan.name}' in {plan.repository}") from None


def _train(
    plan: Plan, report: Callable[[float, str], None], announce: Callable[[str], None]
) -> Model:
    _keep_freed_memory()
    cv2.setNumThreads(1)
    torch.manual_seed(plan.recipe.seed)
    is_new = not plan.parent and not plan.checkpoint.exists()
    network = build_network(plan.architecture, plan.design, pretrained=is_new)
    if is_new:
        network.prepare(plan.corpus, plan.recipe)
    elif plan.parent:
        load_weights(network, plan.parent)
    trainer = Trainer(network, plan.recipe, plan.checkpoint)
    if trainer.progress.steps:
        announce(f"Resuming at step {trainer.progress.steps}.")

    def on_step(progress: Progress) -> None:
        note = f"step {progress.steps}, loss {progress.loss:.3f}"
        report(progress.share_of(plan.recipe), note)

    sampler = make_sampler(plan.corpus, plan.recipe)
    trained = trainer.run(sampler, on_step)
    announce("Exporting and calibrating.")
    effort = {
        "minutes": round(trainer.progress.seconds / 60, 1),
        "crops": trainer.progress.steps * plan.recipe.batch,
    }
    return write_version(trained, plan, sampler, effort)


def _keep_freed_memory() -> None:
    """glibc returns every large tensor to the kernel, and each step pays to fault it in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
