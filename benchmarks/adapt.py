"""`barncount adapt` on half of an unseen farm's pictures, and the error on the other half.

Usage: benchmarks/run adapt DATA [OPTION...], where the options go to `adapt`. No label reaches it.
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter as Tally
from pathlib import Path
from statistics import mean

DATA, BARNCOUNT = Path(sys.argv[1]), Path(sys.executable).with_name("barncount")


def barncount(folder: str, *arguments: str | Path) -> str:
    command = [BARNCOUNT, *arguments, "--species", "chicken"]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def error(folder: str, model: str, labels: dict[Path, int]) -> float:
    rows = barncount(folder, "count", *labels, "--model", model, "--format", "jsonl").splitlines()
    pairs = zip((json.loads(row)["count"] or 0 for row in rows), labels.values(), strict=True)
    return mean(abs(count - labelled) / labelled for count, labelled in pairs)


def labels_of(file: Path) -> dict[Path, int]:
    coco = json.loads(file.read_text())
    birds = Tally(each["image_id"] for each in coco["annotations"])
    return {file.parent / image["file_name"]: birds[image["id"]] for image in coco["images"]}


for farm in ("pen-chicks", "hens-brown"):
    labels = labels_of(DATA.resolve() / "chickens" / farm / "val.json")
    paths, middle = sorted(labels), len(labels) // 2
    halves = {"odd": paths[::2], "even": paths[1::2]}
    if farm == "pen-chicks":  # The hens' halves would be of different farms.
        halves |= {"first": paths[:middle], "last": paths[middle:]}
    for name, half in halves.items():
        others = {path: labels[path] for path in paths if path not in half}
        with tempfile.TemporaryDirectory() as folder:
            barncount(folder, "adapt", *half, "--name", "adapted", *sys.argv[2:])
            before, after = (error(folder, model, others) for model in ("chicken", "adapted"))
        print(f"{farm}, adapted on the {name} pictures: {before:.1%} to {after:.1%}", flush=True)
