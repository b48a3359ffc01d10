import json
import os
import subprocess
import sys
from pathlib import Path

from tests.conftest import ROOT
from tests.installations import new_farm
from tests.servers import tool


def test_buf_finds_no_fault():
    for check in (["lint"], ["format", "--diff", "--exit-code"]):
        subprocess.run([tool("buf"), *check], cwd=ROOT / "protos", check=True)


def test_the_stubs_are_fresh(tmp_path):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    subprocess.run([ROOT / "scripts/generate-stubs", tmp_path], env={"PATH": path}, check=True)
    fresh, committed = (
        {file.name: file.read_text() for file in folder.glob("barncount/v1/*_pb2*")}
        for folder in (tmp_path, ROOT / "services")
    )
    assert fresh
    assert committed == fresh


def test_grpcurl_finds_the_api_by_reflection_with_a_key(up, client):
    def grpcurl(*arguments):
        command = [tool("grpcurl"), "-plaintext", *arguments]
        return subprocess.run(command, capture_output=True, text=True)

    assert "Unauthenticated" in grpcurl(up.address, "list").stderr
    request = json.dumps({"farm": new_farm(client)})
    header = f"authorization: Bearer {up.client_env['BARNCOUNT_API_KEY']}"
    method = "barncount.v1.AggregationService/GetFarmInventory"
    reply = json.loads(grpcurl("-H", header, "-d", request, up.address, method).stdout)
    assert reply["inventory"]["pens"][0]["state"] == "STATE_UNKNOWN"
