"""The chart against a real API server, in namespaces that enforce `restricted`."""

import math
import os
import re
import subprocess
import sys
from functools import partial
from ipaddress import ip_address

import pytest
import yaml

from barncount.cameras.address import AddressRule
from barncount.server.app.settings import Settings
from barncount.server.services.training.kubernetes_jobs import Jobs, JobSettings
from tests.conftest import ROOT
from tests.deploy.chart import CHART, PRODUCTION, TRIAL, helm, render, settings_of
from tests.kubernetes_servers import start_kubernetes
from tests.servers import eventually


@pytest.fixture(scope="module")
def kubernetes(tmp_path_factory):
    with start_kubernetes(tmp_path_factory.mktemp("kubernetes")) as api:
        yield api


def installed(kubernetes, namespace, values):
    kubernetes.new_namespace(namespace)
    run = partial(helm, f"--namespace={namespace}", kubeconfig=kubernetes.kubeconfig)
    assert "keys bootstrap" in run("install", "barn", CHART, *values)
    return run


def token_of(kubernetes, namespace, account):
    path = f"/api/v1/namespaces/{namespace}/serviceaccounts/barn-barncount-{account}/token"
    return kubernetes.ask("POST", path, {"spec": {}}).json()["status"]["token"]


def rights(kubernetes, token, namespace):
    review = "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews"
    answer = kubernetes.ask("POST", review, {"spec": {"namespace": namespace}}, token).json()
    return {
        (resource, verb)
        for rule in answer["status"]["resourceRules"]
        for resource in rule["resources"]
        for verb in rule["verbs"]
        if not resource.startswith("selfsubject")
    }


def run_jobs(kubernetes, namespace):
    """As a kubelet would, each with its own account."""
    for job in kubernetes.items(f"/apis/batch/v1/namespaces/{namespace}/jobs"):
        account = job["spec"]["template"]["spec"]["serviceAccountName"]
        token = token_of(kubernetes, namespace, account.removeprefix("barn-barncount-"))
        assert rights(kubernetes, token, namespace) == {("secrets", "create")}
        (container,) = job["spec"]["template"]["spec"]["containers"]
        environment = os.environ | {"KUBECONFIG": str(kubernetes.write_kubeconfig("job", token))}
        command = [sys.executable, *container["command"][1:], *container["args"]]
        subprocess.run(command, env=environment, check=True)


@pytest.mark.parametrize(("namespace", "values"), [("trial", TRIAL), ("production", PRODUCTION)])
def test_it_installs_upgrades_and_rolls_back_and_keeps_its_data(kubernetes, namespace, values):
    run, core = installed(kubernetes, namespace, values), f"/api/v1/namespaces/{namespace}"
    resources = render(*values)
    workloads = {
        each["spec"]["template"]["metadata"]["labels"]["app.kubernetes.io/component"]
        for (kind, _), each in resources.items()
        if kind in ("Deployment", "StatefulSet", "Job")
    }

    def admitted():
        pods = kubernetes.items(f"{core}/pods")
        return {pod["metadata"]["labels"]["app.kubernetes.io/component"] for pod in pods}

    def kept():
        secrets = [
            s["data"] for s in kubernetes.items(f"{core}/secrets") if "helm" not in s["type"]
        ]
        return secrets, len(kubernetes.items(f"{core}/persistentvolumeclaims"))

    def tag():
        pigs = kubernetes.ask(
            "GET", f"/apis/apps/v1/namespaces/{namespace}/deployments/barn-barncount-pigs"
        )
        return pigs.json()["spec"]["template"]["spec"]["containers"][0]["image"].rpartition(":")[2]

    eventually(lambda: admitted() == workloads)
    for (kind, _), test in render(*values, "-n", namespace).items():
        if kind == "Pod":
            assert kubernetes.ask("POST", f"{core}/pods?dryRun=All", test).is_success
    run_jobs(kubernetes, namespace)
    before = kept()
    assert (len(before[0]), before[1]) == ((2, 2) if namespace == "trial" else (0, 0))
    run("upgrade", "barn", CHART, *values, "--set=image.tag=next")
    run_jobs(kubernetes, namespace)
    assert (tag(), kept()) == ("next", before)
    run("rollback", "barn")
    assert (tag(), kept()) == (
        yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"],
        before,
    )
    run("uninstall", "barn")
    assert kept() == before


def test_the_training_services_account_manages_jobs_only_where_no_secret_is(kubernetes, tmp_path):
    installed(kubernetes, "own", PRODUCTION)
    resources, token = render(*PRODUCTION, "-n", "own"), token_of(kubernetes, "own", "training")
    given = settings_of(resources["Deployment", "training"])
    namespace = given["JOB_NAMESPACE"]
    assert rights(kubernetes, token, "own") == set()
    assert {resource for resource, _ in rights(kubernetes, token, namespace)} == {"jobs"}
    assert kubernetes.items(f"/api/v1/namespaces/{namespace}/secrets") == []
    labels = kubernetes.ask("GET", f"/api/v1/namespaces/{namespace}").json()["metadata"]["labels"]
    assert labels["pod-security.kubernetes.io/enforce"] == "restricted"

    (tmp_path / "job.yaml").write_text(resources["ConfigMap", "job"]["data"]["job.yaml"])
    settings = JobSettings(given["JOB_IMAGE"], namespace, 1, 60, {}, tmp_path / "job.yaml")
    jobs = Jobs(settings, kubernetes.write_kubeconfig("training", token))
    name = jobs.create(1, "key", 10)
    (pod,) = eventually(lambda: kubernetes.items(f"/api/v1/namespaces/{namespace}/pods"))
    assert pod["spec"]["imagePullSecrets"] == [{"name": "pull"}]
    assert pod["spec"]["tolerations"][0]["key"] == "nvidia.com/gpu"
    assert pod["spec"]["volumes"] == [{"name": "scratch", "emptyDir": {}}]
    assert "secretKeyRef" not in str(pod["spec"])
    assert jobs.fault(name) is None
    jobs.delete(name)


@pytest.mark.parametrize(("chosen", "namespace"), [("", "own-barn-jobs"), ("ours", "ours")])
def test_a_job_finds_the_training_service_across_namespaces(chosen, namespace):
    resources = render(*PRODUCTION, "-n", "own", f"--set=training.namespace={chosen}")
    assert (("Namespace", namespace) in resources) == (not chosen)
    address = settings_of(resources["Deployment", "training"])["TRAINING_ADDRESS"]
    assert address == "barn-barncount-training.own.svc:50051"
    way_out, way_in = (resources["NetworkPolicy", name] for name in ("training-job", "from-jobs"))
    assert way_out["metadata"]["namespace"] == namespace
    (service,), (job,) = way_out["spec"]["egress"][1]["to"], way_in["spec"]["ingress"][0]["from"]
    for peer, name in ((service, "own"), (job, namespace)):
        assert peer["namespaceSelector"]["matchLabels"] == {"kubernetes.io/metadata.name": name}


@pytest.mark.parametrize("service", ["pigs", "chickens"])
def test_a_recount_is_given_the_address_of_every_counting_pod(service):
    resources = render(*PRODUCTION)
    address = settings_of(resources["Deployment", "recounts-worker"])[f"{service.upper()}_ADDRESS"]
    spec = resources["Service", address.partition(":")[0].removeprefix("barn-barncount-")]["spec"]
    assert spec.get("clusterIP") == "None"
    assert spec["selector"] == resources["Deployment", service]["spec"]["selector"]["matchLabels"]


def test_the_documented_install_names_the_buckets_region():
    commands = (ROOT / "docs/deploying.md").read_text().partition("## Production")[2]
    values = [f"--set={each}" for each in re.findall(r"--set (\S+)", commands.split("```")[1])]
    assert settings_of(render(*values)["Deployment", "pigs"])["AWS_REGION"]


def test_the_pods_fit_a_default_postgresql_at_their_most_and_during_an_upgrade():
    resources, total = render(*PRODUCTION), 0
    for (kind, name), each in resources.items():
        if kind == "Deployment" and "DATABASE_URL" in settings_of(each):
            scaler = resources.get(("HorizontalPodAutoscaler", name))
            pods = scaler["spec"]["maxReplicas"] if scaler else each["spec"]["replicas"]
            total += math.ceil(1.25 * pods) * int(settings_of(each)["DATABASE_CONNECTIONS"])
    assert 0 < total <= 97  # Three of its 100 are kept for superusers.


@pytest.mark.parametrize("service", ["ingestion", "alerts"])
def test_private_ranges_are_closed_to_cameras_and_webhooks_until_opened(service):
    more = "--set=settings.DENIED_NETWORKS=192.0.2.0/24,settings.ALLOWED_NETWORKS=10.8.0.0/16"
    given = settings_of(render(*PRODUCTION, more)["Deployment", service])
    read = Settings(**{name.lower(): given[name] for name in given if name.endswith("_NETWORKS")})
    rule = AddressRule(read.allowed_networks, read.denied_networks)
    closed = ["10.96.0.1", "172.20.0.1", "192.168.0.1", "100.64.0.1", "fd12::1", "192.0.2.1"]
    opened = ["10.8.0.1", "198.51.100.1"]
    assert [each for each in closed + opened if rule.permits(ip_address(each))] == opened


@pytest.mark.parametrize("gpus", [0, 1])
def test_what_is_given_a_gpu_is_told_to_use_it(gpus):
    more = f"--set=triton.gpus={gpus},training.gpus={gpus},training.runner=celery"
    resources, told = render(*PRODUCTION, more), "true" if gpus else "false"
    for key in (("Deployment", "pigs"), ("Deployment", "training"), ("Pod", "test")):
        assert settings_of(resources[key])["TRITON_GPU"] == told
    assert settings_of(resources["Deployment", "training-worker"])["TRAINING_GPU"] == told
    given = {name for (_, name), each in resources.items() if "'nvidia.com/gpu': '1'" in str(each)}
    assert given == ({"triton", "training-worker", "test-training-gpu"} if gpus else set())


def test_whatever_loads_a_model_on_triton_is_told_the_same_engine():
    more = "--set=triton.engine=tensorrt-float16,triton.arenaMegabytes=1500"
    resources = render(*PRODUCTION, more)
    for key in (("Deployment", "pigs"), ("Deployment", "training"), ("Pod", "test")):
        told = settings_of(resources[key])
        assert (told["TRITON_ENGINE"], told["TRITON_ARENA_MB"]) == ("tensorrt-float16", "1500")


def test_the_trial_renders_the_same_each_time():
    assert render(*TRIAL) == render(*TRIAL)


def test_production_renders_the_same_each_time_and_has_no_secret_or_hook_of_its_own():
    more = [
        "--set=monitoring.operator=true,monitoring.dashboard=true,autoscaling.kedaPrometheus=http://p"
    ]
    resources = render(*PRODUCTION, *more)
    assert resources == render(
        *PRODUCTION, *more, "--is-upgrade", "--api-versions=keda.sh/v1alpha1"
    )
    kinds = {kind for kind, _ in resources}
    assert {"ScaledObject", "PodMonitor", "PrometheusRule"} <= kinds
    assert "Secret" not in kinds
    assert [key for key, each in resources.items() if "helm.sh/hook" in str(each)] == [
        ("Pod", "test"),
        ("Pod", "test-training-gpu"),
    ]
    for key, services in (
        ("encryption-key", {"ingestion", "alerts"}),
        ("oidc-client-secret", {"ingestion"}),
        ("mail-url", {"alerts"}),
    ):
        assert {name for (_, name), each in resources.items() if key in str(each)} == services
        for service in services:
            assert key.upper().replace("-", "_") in settings_of(resources["Deployment", service])


@pytest.mark.parametrize("jobs_namespace", ["", "default"])
def test_no_policy_keeps_a_service_from_the_provider_a_mail_server_or_a_broker(jobs_namespace):
    resources = render(*PRODUCTION, f"--set=training.namespace={jobs_namespace}")
    policies = [each for (kind, _), each in resources.items() if kind == "NetworkPolicy"]
    (policy,) = (each for each in policies if "Egress" in each["spec"]["policyTypes"])
    if policy["metadata"]["namespace"] == "default":
        assert policy["spec"]["podSelector"]["matchExpressions"][0]["values"] == ["training-job"]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([], "set "),
        ([*PRODUCTION, "--set=objectStore.region="], "set objectStore.region"),
        ([*PRODUCTION, "--set=services.pigs.maxReplicas=40"], "may open 166 connections"),
        ([*PRODUCTION, "--set=settings.OIDC_CLIENT_SECRET=x"], "Secret, as oidc-client-secret"),
        ([*TRIAL, "--set=triton.gpu=1"], "gpu"),
        ([*TRIAL, "--set=services.pigs.memory=2GB"], "memory"),
    ],
)
def test_missing_and_misspelt_values_are_named(values, message):
    with pytest.raises(AssertionError, match=message):
        render(*values)
