"""No image can be built here, so the files are linted and their install steps replayed."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import yaml

from tests.conftest import ROOT
from tests.deploy.chart import CHART
from tests.servers import tool

DOCKERFILE = ROOT / "docker/Dockerfile"


def test_the_files_are_sound_and_pin_the_charts_triton():
    subprocess.run([tool("hadolint"), DOCKERFILE], check=True)
    command = [tool("docker-compose"), "--file", ROOT / "docker/compose.yaml", "config"]
    triton = yaml.safe_load(subprocess.check_output(command))["services"]["triton"]["image"]
    assert triton == yaml.safe_load((CHART / "values.yaml").read_text())["triton"]["image"]


def replay(stage, root):
    steps = re.search(rf" AS {stage}\n(.*?)\nFROM", DOCKERFILE.read_text(), re.S)[1]
    path = f"{root}/opt/barncount/bin:{Path(sys.executable).parent}:/usr/bin:/bin"
    environment = os.environ | {"PATH": path, "PIP_NO_COMPILE": "0"}
    (root / "src").mkdir(exist_ok=True)
    for verb, rest in re.findall("^(COPY|RUN) (.*)", steps, re.M):
        if verb == "RUN":
            command = rest.replace("/opt/", f"{root}/opt/")
            subprocess.run(command, shell=True, check=True, cwd=root / "src", env=environment)
            continue
        *sources, target = rest.split()
        for source in sources:
            assert f"!{source}\n" in DOCKERFILE.with_suffix(".dockerignore").read_text()
            (shutil.copytree if (ROOT / source).is_dir() else shutil.copy)(
                ROOT / source, root / "src" / target
            )


def test_the_install_steps(tmp_path):
    def imports(modules):
        command = [tmp_path / "opt/barncount/bin/python", "-c", f"import {modules}"]
        return subprocess.run(command, cwd="/", capture_output=True).returncode == 0

    replay("runtime-build", tmp_path)
    assert imports(
        "barncount.server.app.workers, barncount.server.services.training.kubernetes_jobs, "
        "barncount.inference.triton"
    )
    assert not imports("torch")
    # The developer's packages are lent to it, to spare a second torch.
    (packages,) = tmp_path.glob("opt/barncount/lib/*/site-packages")
    (packages / "lent.pth").write_text(sysconfig.get_path("purelib"))
    replay("training-build", tmp_path)
    assert imports("barncount_training.job.attempt, barncount_training.run")
