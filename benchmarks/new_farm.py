"""What 20 labelled frames gain on a pen that the model has never seen.

It trains the pig starter's recipe without that pen, unless OUT has that model already.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from installation import COMMAND

PEN, FRAMES, MINUTES, BASE_STEPS = "pigs/pen-oblique", 20, 10, 1000
data, out = Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve()
out.mkdir(exist_ok=True)


def barncount(*arguments: object) -> str:
    command = [COMMAND, *map(str, arguments), "--species=pig"]
    return subprocess.check_output(
        command, text=True, env=os.environ | {"BARNCOUNT_MODEL_REPOSITORY": str(out)}
    )


if not (out / "base-v1").exists():
    _, *sources = re.split(
        r"(?=\[\[sources)", (Path(__file__).parents[1] / "recipes/pig.toml").read_text()
    )
    head = f"set_aside = 0.03\nminutes = 600\nsteps = {BASE_STEPS}\n"
    # The teacher of the unlabelled sources has seen the pen.
    kept = [each for each in sources if PEN not in each and '"unlabelled"' not in each]
    (out / "base.toml").write_text(head + "".join(kept))
    barncount("train", data, "--name=base", "--recipe", out / "base.toml")

coco = json.loads((data / PEN / "train.json").read_text())
images = coco["images"][:: len(coco["images"]) // FRAMES][:FRAMES]
coco["images"] = [image | {"file_name": str(data / PEN / image["file_name"])} for image in images]
coco["annotations"] = [a for a in coco["annotations"] if a["image_id"] in {i["id"] for i in images}]
(out / "twenty.json").write_text(json.dumps(coco))
barncount("train", out / "twenty.json", "--name=tuned", "--from=base", "--minutes", MINUTES)
for model in ("base", "tuned"):
    found = json.loads(
        barncount("evaluate", data / PEN / "val.json", "--model", model, "--format=json")
    )
    print(model, {name: found[name] for name in ("mae", "bias", "count_accuracy", "ap50")})
