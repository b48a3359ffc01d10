"""An endless supply of training crops."""

from typing import Protocol

import numpy as np
from numpy.random import Generator

from barncount.vision.arrays import Pixels
from barncount_training.augment.clutter import add_clutter, draw_litter, scatter_things
from barncount_training.augment.coats import (
    choose_down,
    make_chicks,
    paint_animals,
    recolour_animals,
)
from barncount_training.augment.cutouts import cut_out, paste_animals
from barncount_training.augment.lighting import denoise, vary_lighting
from barncount_training.augment.scene import Scene, log_uniform
from barncount_training.augment.tiles import lay_tile
from barncount_training.datasets.corpus import Part, draw_example
from barncount_training.papers.augmentation import FrameSampler
from barncount_training.recipe import Recipe

_PLAIN_AT_THE_END = 0.4
_FINAL_FROM = 0.93
_SMALLEST_TILE = 20
_SMALLEST_ANIMAL, _LARGEST_ANIMAL = 6, 320


class Sampler(Protocol):
    def scene(self, rng: Generator, done: float = 0) -> Scene:
        """`done` is the share of the training that lies behind."""


def make_sampler(corpus: list[Part], recipe: Recipe) -> Sampler:
    if recipe.frame:
        return FrameSampler(corpus, recipe.frame, recipe.crop)
    return FarmSampler(corpus, recipe)


class FarmSampler:
    """Animals of any size, on floors and under lamps that the labels never showed."""

    def __init__(self, corpus: list[Part], recipe: Recipe) -> None:
        self._corpus, self._recipe = corpus, recipe
        rng = np.random.default_rng(recipe.seed)
        # A teacher's boxes make rough cut-outs, so they serve only where there are no others.
        labelled = [part for part in corpus if part.source.role != "unlabelled"] or corpus
        self._cutouts: list[list[Pixels]] = []
        for part in labelled:
            if cutouts := cut_out(part.training, recipe.cut_out_boxes, rng):
                # A drawn outline is cleaner than one guessed from a box, so it is used more.
                self._cutouts += [cutouts] * (4 if part.training[0].outlines else 1)
        self._backgrounds = [
            part for part in corpus if part.source.role == "background" and part.source.share
        ]

    def scene(self, rng: Generator, done: float = 0) -> Scene:
        recipe, side, size = self._recipe, self._recipe.crop, self._animal_size(rng, done)
        scene = Scene.blank(side, int(rng.choice([0, 114, int(rng.integers(256))])))
        # Towards the end, ever more crops are left as filmed, so that scores suit real pictures.
        if rng.random() < np.interp(done, (0.6, 0.9), (0, _PLAIN_AT_THE_END)):
            self._fill(scene, self._corpus, size, rng)
            return scene
        if rng.random() < recipe.litter:
            scene.pixels = draw_litter(side, size, rng)
        else:
            self._fill(scene, self._corpus, size, rng)
        down = choose_down(rng) if rng.random() < recipe.chicks else None
        if down is not None:
            make_chicks(scene, down, size, rng)
        elif rng.random() < recipe.recolour:
            recolour_animals(scene, size, rng)
        if self._backgrounds and rng.random() < 0.15:
            things = Scene.blank(side, 114)
            self._fill(things, self._backgrounds, size, rng)
            scatter_things(scene, things.pixels, size, rng)
        if self._cutouts and rng.random() < recipe.paste * (1 if len(scene.boxes) else 1.5):
            cutouts = self._cutouts[rng.integers(len(self._cutouts))]
            paste_animals(scene, cutouts, size, recipe.stretch, rng, down)
        if rng.random() < recipe.paint:
            paint_animals(scene, size, rng)
        if rng.random() < recipe.denoise:
            scene.pixels = denoise(scene.pixels, size, rng)
        add_clutter(scene, size, rng)
        scene.pixels = vary_lighting(scene.pixels, size, rng)
        return scene

    def _animal_size(self, rng: Generator, done: float) -> float:
        """Mostly the working range; the rest teaches the network to tell when it is outside."""
        final = self._recipe.final_sizes if done > _FINAL_FROM else None
        low, high = final or self._recipe.animal_sizes
        ranges = [(low, high), (_SMALLEST_ANIMAL, low), (high, _LARGEST_ANIMAL)]
        return log_uniform(rng, *ranges[rng.choice(3, p=[0.79, 0.09, 0.12])])

    def _fill(self, scene: Scene, parts: list[Part], size: float, rng: Generator) -> None:
        """Tile the scene, so that a picture smaller than the crop wastes none of it."""
        side = self._recipe.crop
        rooms = [(0, 0, side, side)]
        while rooms:
            left, top, right, bottom = room = rooms.pop()
            if min(right - left, bottom - top) < _SMALLEST_TILE:
                continue
            example = draw_example(parts, rng)
            x, y = lay_tile(scene, room, example, size, self._recipe, rng)
            rooms += [(x, top, right, y), (left, y, right, bottom)]
