import os
import re
import subprocess
import sys
from pathlib import Path

from barncount.client import read_farm_file
from tests.conftest import ROOT
from tests.installations import Up, ago, counted, new_farm, send_all, varied_picture
from tests.servers import TOOLS, tool
from tests.starters import PIG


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


def test_the_walk_through_of_a_new_farm(tmp_path):
    script = "".join(re.findall("```sh\n(.*?)```", (ROOT / "docs/new-farm.md").read_text(), re.S))
    script = script.replace("--minutes 10", "--set steps=2 --set batch=2 --set learning_rate=1e-6")
    with Up(tmp_path / "up") as up, up.client() as client:
        farm = new_farm(
            client, name="farms/north", pens={"pen-1": {}}, cameras={"cam-1": [{"pen": "pen-1"}]}
        )
        frames = [(ago(minutes=n), varied_picture(n)) for n in range(12)]
        send_all(client, f"{farm}/cameras/cam-1", [*frames, (ago(hours=1), frames[0][1])])
        counted(client, f"{farm}/pens/pen-1", 13)
        environment = os.environ | up.client_env | {"PATH": f"{Path(sys.executable).parent}:/bin"}
        done = subprocess.run(
            ["sh", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, f"{done.stdout}{done.stderr}{up.log}"
        assert "Traceback" not in up.log
    assert "Wrote 12 frames to spring" in done.stdout
    assert "north:1 is promoted to farms/north/cameras/cam-1" in done.stdout
    assert re.search("Recounted 13 frames.*north:1\n", done.stdout, re.S)
    assert done.stdout.endswith(f"{PIG} serves farms/north/cameras/cam-1\n")
