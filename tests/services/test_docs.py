import os
import re
import subprocess
import sys
from pathlib import Path

from barncount.client import read_farm_file
from tests.conftest import ROOT
from tests.installations import Up
from tests.servers import TOOLS, tool


def example(page, language):
    return re.search(f"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)[1]


def test_the_examples_run(tmp_path, photo):
    def run(*command):
        environment = up.client_env | {"PATH": f"{TOOLS / 'bin'}:{os.environ['PATH']}"}
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    tool("grpcurl")
    farm_file = Path(tmp_path, "farm.yaml")
    farm_file.write_text(example("farms.md", "yaml"))
    with Up(tmp_path / "up") as up, up.client() as client:
        assert client.apply_farm(read_farm_file(farm_file), validate_only=True).changes
        farm_file.write_text(re.sub("url: \\w+:.*", "", farm_file.read_text()))  # They don't exist.
        printed = run(sys.executable, "-c", example("api.md", "python"))
        assert printed == "6\nfarms/north/pens/pen-1 6\n"
        assert '"count": 6' in run("sh", "-c", example("api.md", "sh"))
