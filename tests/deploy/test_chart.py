"""The chart against a real API server, in namespaces that enforce `restricted`."""

from functools import partial

import pytest
import yaml

from barncount.server.services.training.kubernetes_jobs import Jobs, JobSettings
from tests.deploy.chart import CHART, PRODUCTION, TRIAL, helm, render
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


@pytest.mark.parametrize(("namespace", "values"), [("trial", TRIAL), ("production", PRODUCTION)])
def test_it_installs_upgrades_and_rolls_back_and_keeps_its_data(kubernetes, namespace, values):
    run, core = installed(kubernetes, namespace, values), f"/api/v1/namespaces/{namespace}"
    resources = render(*values)
    workloads = {name for kind, name in resources if kind in ("Deployment", "StatefulSet")}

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
    assert kubernetes.ask(
        "POST", f"{core}/pods?dryRun=All", render(*values, "-n", namespace)["Pod", "test"]
    ).is_success
    before = kept()
    assert (len(before[0]), before[1]) == ((2, 2) if namespace == "trial" else (0, 0))
    run("upgrade", "barn", CHART, *values, "--set=image.tag=next")
    assert (tag(), kept()) == ("next", before)
    run("rollback", "barn")
    assert (tag(), kept()) == (
        yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"],
        before,
    )
    run("uninstall", "barn")
    assert kept() == before


def test_the_training_services_account_manages_jobs_and_nothing_else(kubernetes, tmp_path):
    installed(kubernetes, "jobs", PRODUCTION)
    account = "/api/v1/namespaces/jobs/serviceaccounts/barn-barncount-training"
    token = kubernetes.ask("POST", f"{account}/token", {"spec": {}}).json()["status"]["token"]
    review = "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews"
    rules = kubernetes.ask("POST", review, {"spec": {"namespace": "jobs"}}, token).json()["status"]
    resources = {name for rule in rules["resourceRules"] for name in rule["resources"]}
    assert {name for name in resources if not name.startswith("selfsubject")} == {"jobs"}

    (tmp_path / "job.yaml").write_text(render(*PRODUCTION)["ConfigMap", "job"]["data"]["job.yaml"])
    settings = JobSettings(
        "registry.example/barncount-training", "jobs", 1, 60, {}, tmp_path / "job.yaml"
    )
    jobs = Jobs(settings, kubernetes.write_kubeconfig("training", token))
    name = jobs.create(1, "key", 10)
    (pod,) = eventually(
        lambda: kubernetes.items(f"/api/v1/namespaces/jobs/pods?labelSelector=job-name={name}")
    )
    assert pod["spec"]["imagePullSecrets"] == [{"name": "pull"}]
    assert pod["spec"]["tolerations"][0]["key"] == "nvidia.com/gpu"
    assert pod["spec"]["volumes"] == [{"name": "scratch", "emptyDir": {}}]
    assert "secretKeyRef" not in str(pod["spec"])
    assert jobs.fault(name) is None
    jobs.delete(name)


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
        ("Pod", "test")
    ]
    assert {name for (_, name), each in resources.items() if "encryption-key" in str(each)} == {
        "ingestion",
        "alerts",
    }


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([], "set "),
        ([*TRIAL, "--set=triton.gpu=1"], "gpu"),
        ([*TRIAL, "--set=services.pigs.memory=2GB"], "memory"),
    ],
)
def test_missing_and_misspelt_values_are_named(values, message):
    with pytest.raises(AssertionError, match=message):
        render(*values)
