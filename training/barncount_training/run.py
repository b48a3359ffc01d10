"""A training run from plan to model version."""

import copy
import ctypes
import dataclasses
import platform
from collections.abc import Callable
from typing import cast

import cv2
import numpy as np
import torch
from filelock import FileLock, Timeout

from barncount.common.errors import ModelError
from barncount.inference.repository import Model
from barncount_training.augment.sampler import Sampler, make_sampler
from barncount_training.batches import Batches
from barncount_training.blending import blend_with_parent
from barncount_training.designs import MobileDesign, read_design
from barncount_training.networks import build_network
from barncount_training.networks.imitation import Imitator
from barncount_training.networks.network import Network
from barncount_training.networks.trunk import MobileNetwork
from barncount_training.plan import Plan
from barncount_training.teaching import with_teachers_labels
from barncount_training.trainer import Progress, Trainer
from barncount_training.versions import load_weights, write_version

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4
_CROPS_FOR_GATES = 32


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
    recipe, corpus = plan.recipe, with_teachers_labels(plan, lambda note: report(0, note))
    sampler = make_sampler(corpus, recipe)
    network = _first_network(plan, sampler)
    first = copy.deepcopy(network.state_dict())
    if recipe.imitation and isinstance(network, MobileNetwork):
        network = Imitator(network, recipe.imitation, recipe.imitated_crops)
    trainer = Trainer(network, recipe, plan.checkpoint)
    if trainer.progress.steps:
        announce(f"Resuming at step {trainer.progress.steps}.")

    def on_step(progress: Progress) -> None:
        note = f"step {progress.steps}, loss {progress.loss:.3f}"
        report(progress.share_of(recipe), note)

    trained = trainer.run(Batches(sampler, recipe, network.encoder()), on_step)
    if isinstance(trained, Imitator):
        trained = trained.student
    if plan.parent and recipe.keep_parent:
        parent, examples = plan.parent.record, [e for part in corpus for e in part.training]
        share = blend_with_parent(trained, first, parent, examples, recipe.keep_parent)
        if share:
            announce(f"Mixed in {share:.0%} of {parent.label}, so that it forgets less.")
    announce("Exporting and calibrating.")
    effort = {
        "minutes": round(trainer.progress.seconds / 60, 1),
        "crops": trainer.progress.steps * plan.recipe.batch,
    }
    return write_version(trained, dataclasses.replace(plan, corpus=corpus), sampler, effort)


def _first_network(plan: Plan, sampler: Sampler) -> Network:
    """With the parent's weights or ImageNet's. A checkpoint replaces them later."""
    is_new = not plan.parent and not plan.checkpoint.exists()
    design = plan.design
    if plan.parent and isinstance(design, MobileDesign):  # It may have gates still to remove.
        design = read_design(plan.architecture, plan.parent.record.design)
    network = build_network(plan.architecture, design, is_new)
    if is_new:
        network.prepare(plan.corpus, plan.recipe)
    elif plan.parent:
        load_weights(network, plan.parent)
    if isinstance(network, MobileNetwork) and not cast(MobileDesign, plan.design).gates:
        rng = np.random.default_rng(plan.recipe.seed)
        crops = np.stack([sampler.scene(rng).pixels for _ in range(_CROPS_FOR_GATES)])
        network.backbone.remove_gates(torch.as_tensor(crops))
    return network


def _keep_freed_memory() -> None:
    """glibc returns every large tensor to the kernel, and each step pays to fault it in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
