"""The trial chart's own commands and environments, so that the chart and the code can't drift."""

import json
import re
import ssl
import subprocess
from contextlib import ExitStack, closing
from pathlib import Path
from types import SimpleNamespace

import grpc
import httpx
import pytest

from barncount.client import Client
from barncount.client.connection import Connection
from barncount.common.errors import ServiceError
from barncount.v1.common_pb2 import TASK_STATE_SUCCEEDED
from tests.conftest import ROOT
from tests.deploy.chart import CHART, TRIAL, render
from tests.deploy.local_pods import LocalPods
from tests.installations import ago, counted, new_farm, picture, send_all
from tests.servers import eventually, free_port, tool
from tests.starters import CHICKEN, PIG


def finished(server, *command):
    return subprocess.run(
        command or server.command, env=server.environment, capture_output=True, text=True
    )


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pods")
    resources = render(*TRIAL, "--set=settings.LOG_LEVEL=debug")
    pods = LocalPods(resources, folder)
    servers = {
        name: pods.server(kind, name)
        for kind, name in resources
        if kind in ("StatefulSet", "Deployment")
    }
    # The certificate is for a port forward to 127.0.0.1.
    config, entry_port = servers["entry"].folder / "etc/barncount-entry/nginx.conf", free_port()
    text = config.read_text().replace("http2 on;", f"http2 on; listen 127.0.0.1:{entry_port} ssl;")
    config.write_text(re.sub(r"(worker_shutdown_timeout) \w+", r"\1 1s", text))
    servers["entry"].command[-1] = re.sub(r"sleep \d+", "sleep 1", servers["entry"].command[-1])
    prepare = pods.server("Deployment", "pigs", "initContainers")
    too_early = finished(prepare)
    with ExitStack() as stack:
        for name in ("postgres", "redis", "storage"):
            stack.enter_context(servers[name])
        owner = servers["postgres"].owner
        servers["postgres"].run(f"CREATE USER {owner}")
        servers["postgres"].run(f"CREATE DATABASE {owner} OWNER {owner}")
        eventually(lambda: finished(prepare).returncode == 0)
        deployments = [name for kind, name in resources if kind == "Deployment"]
        for name in deployments:
            stack.callback(servers[name].start().stop)
        for name in deployments:
            if name.endswith("worker"):
                eventually(lambda name=name: "working on" in servers[name].log)
            else:
                servers[name].wait()
        key = finished(servers["ingestion"], "barncount", "keys", "bootstrap").stdout.strip()
        (folder / "ca.crt").write_text(pods.secret("trial-tls", "ca.crt"))
        address = f"127.0.0.1:{entry_port}"
        with Client(address, key, ca_file=folder / "ca.crt", timeout=120) as client:
            yield SimpleNamespace(
                pods=pods,
                servers=servers,
                client=client,
                too_early=too_early,
                address=address,
                key=key,
                ca=folder / "ca.crt",
            )


def test_the_init_container_names_each_store_that_is_wrong(release):
    assert release.too_early.returncode == 2
    for name in ("DATABASE_URL", "REDIS_URL", "OBJECT_STORE"):
        assert f"BARNCOUNT_{name}: " in release.too_early.stderr
    assert "refused" in release.too_early.stderr
    assert release.pods.secret("trial", "database-password") not in release.too_early.stderr


def test_helms_test_counts_each_species(release):
    done = finished(release.pods.server("Pod", "test"))
    assert (
        done.stdout == f"{PIG} counted 6 of 6 drawn pigs\n{CHICKEN} counted 6 of 6 drawn chickens\n"
    ), done.stderr


def test_a_frame_is_counted_and_recounted_through_the_entry_and_shows_in_logs_and_metrics(release):
    client, farm = release.client, new_farm(release.client)
    send_all(client, f"{farm}/cameras/cam", [(ago(), picture() + bytes(5_000_000))])
    assert counted(client, f"{farm}/pens/pen", 1)[0].count == 8
    assert (
        list(client.recounts.watch(client.recounts.start(farm).name))[-1].state
        == TASK_STATE_SUCCEEDED
    )
    for name in ("ingestion", "pigs"):
        assert 1 in [
            json.loads(line).get("frame") for line in release.servers[name].log.splitlines()
        ]

    def exported():
        hosts = (release.pods.hosts[name] for name in ("ingestion", "pigs", "aggregation"))
        return "".join(httpx.get(f"http://{host}:9090", trust_env=False).text for host in hosts)

    users = [
        CHART / "files/alerts.yaml",
        CHART / "files/dashboard.json",
        CHART / "templates/autoscaling.yaml",
    ]
    used = {name for file in users for name in re.findall(r"barncount_\w+", file.read_text())}
    eventually(lambda: used <= set(re.findall(r"^barncount_\w+", exported(), re.M)))
    assert 'barncount_frames_total{species="pig",status="counted"} 1.0' in exported()
    assert farm.removeprefix("farms/") not in exported()


def test_the_entry_routes_every_service_but_the_private_one(release):
    connection = Connection(release.address, release.key, release.ca, None, 60)
    for proto in ROOT.glob("protos/barncount/v1/*.proto"):
        for service, method in re.findall(
            r"^service (\w+).*?^  rpc (\w+)", proto.read_text(), re.M | re.S
        ):
            call = connection.channel.stream_stream(f"/barncount.v1.{service}/{method}")
            try:
                status = next(call(iter([b""]), metadata=connection.metadata)) and None
            except grpc.RpcError as error:
                status = error.code()
            assert (status == grpc.StatusCode.UNIMPLEMENTED) == (service == "JobService"), service
            assert status not in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.INTERNAL), service


@pytest.mark.parametrize("size", [1000, 5_000_000])
def test_a_refusal_keeps_its_reason_through_the_entry_while_the_frame_is_being_sent(release, size):
    with Client(release.address, "wrong", ca_file=release.ca, timeout=5) as stranger:
        for _ in range(30):
            with pytest.raises(ServiceError, match="unknown or revoked"):
                stranger.send_frame("farms/a/cameras/b", ago(), bytes(size))


def test_the_web_page_is_behind_the_same_entry(release):
    origin, trust = f"https://{release.address}", ssl.create_default_context(cafile=release.ca)
    new_farm(release.client, name="farms/shown")
    with httpx.Client(
        base_url=origin, verify=trust, headers={"origin": origin}, trust_env=False
    ) as web:
        assert "Secure" in web.post("/sign-in", data={"key": release.key}).headers["set-cookie"]
        assert "no usable frame yet" in web.get("/farm?farm=shown").text


def test_a_renewed_certificate_replaces_the_entrys_workers_and_a_watch_goes_on(release):
    entry, farm = release.servers["entry"], new_farm(release.client)

    def children():
        pid = entry.process.pid
        return set(Path(f"/proc/{pid}/task/{pid}/children").read_text().split())

    with closing(release.client.watch_inventory(farm)) as watch:
        next(watch)
        old = {pid for pid in children() if "worker" in Path(f"/proc/{pid}/cmdline").read_text()}
        assert len(old) == 2
        with (entry.folder / "etc/barncount-tls/tls.crt").open("a") as certificate:
            certificate.write("\n")
        eventually(lambda: not old & children())
        assert [each.pen for each in next(watch).pens] == [f"{farm}/pens/pen"]


def test_promtool_tests_each_rule_and_the_runbook_covers_it():
    tests = ROOT / "tests/deploy/alerts_test.yaml"
    subprocess.run([tool("promtool"), "test", "rules", tests], check=True)
    for alert in re.findall(r"alert: (\w+)", (CHART / "files/alerts.yaml").read_text()):
        assert f'alertname="{alert}"' in tests.read_text()
        assert f"### {alert}\n" in (ROOT / "docs/runbook.md").read_text()
