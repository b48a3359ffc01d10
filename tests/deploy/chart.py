"""The chart, as helm renders it."""

import subprocess

import yaml

from tests.conftest import ROOT
from tests.servers import tool

CHART = ROOT / "helm/barncount"
TRIAL = ["--values", CHART / "values-trial.yaml", "--set=image.registry=registry.example"]
PRODUCTION = [
    "--set=image.registry=registry.example,image.pullSecrets={pull},caBundle=authorities",
    "--set=existingSecret=stores,objectStore.url=s3://bucket/barn,entry.tlsSecret=tls",
    "--set=objectStore.region=eu-west-1",
]


def helm(*arguments, kubeconfig="/dev/null"):
    command = [tool("helm"), *arguments, f"--kubeconfig={kubeconfig}"]
    done = subprocess.run(command, capture_output=True, text=True, env={"HOME": "/nonexistent"})
    assert done.returncode == 0, done.stderr
    return done.stdout


def render(*values):
    """Each resource by its kind and its name's end."""
    resources = filter(None, yaml.safe_load_all(helm("template", "barn", CHART, *values)))
    return {
        (r["kind"], r["metadata"]["name"].removeprefix("barn-barncount-")): r for r in resources
    }


def pod_of(resource):
    return resource["spec"] if resource["kind"] == "Pod" else resource["spec"]["template"]["spec"]


def settings_of(resource):
    """Its first container's plain variables, without the prefix."""
    variables = pod_of(resource)["containers"][0].get("env", [])
    return {each["name"].removeprefix("BARNCOUNT_"): each.get("value") for each in variables}
