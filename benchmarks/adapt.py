"""`barncount adapt` on half of an unseen farm's pictures, and the error on the other half.

Usage: benchmarks/run adapt DATA [OPTION...], where the options go to `adapt`. No label reaches it.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from barncount.inference.repository import find_model
from barncount_training.datasets.dataset import UNSPLIT, Reading, read_dataset
from barncount_training.datasets.example import Example
from barncount_training.evaluation.metrics import count_figures
from barncount_training.evaluation.predictions import counts_by

DATA, BARNCOUNT = Path(sys.argv[1]), Path(sys.executable).with_name("barncount")


def adapt(examples: list[Example], folder: str) -> None:
    options = ["--species", "chicken", "--name", "adapted", "--out", folder, *sys.argv[2:]]
    command = [BARNCOUNT, "adapt", *(each.path for each in examples), *options]
    subprocess.run(command, check=True, capture_output=True)


def error(name: str, folder: str, examples: list[Example]) -> float:
    counts = counts_by(find_model(name, "chicken", [Path(folder)]), examples)
    return count_figures(counts, [len(each.boxes) for each in examples])["nae"]


for farm in ("pen-chicks", "hens-brown"):
    dataset = read_dataset(DATA / "chickens" / farm / "val.json", "chicken", Reading())
    examples = sorted(dataset.examples(UNSPLIT), key=lambda each: each.path)
    halves, middle = {"odd": examples[::2], "even": examples[1::2]}, len(examples) // 2
    if farm == "pen-chicks":  # The hens' halves would be of different farms.
        halves |= {"first": examples[:middle], "last": examples[middle:]}
    for name, half in halves.items():
        others = [each for each in examples if each not in half]
        with tempfile.TemporaryDirectory() as folder:
            adapt(half, folder)
            before, after = (error(model, folder, others) for model in ("chicken", "adapted"))
        print(f"{farm}, adapted on the {name} pictures: {before:.1%} to {after:.1%}", flush=True)
