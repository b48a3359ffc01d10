"""A run as a Kubernetes Job. It is given its own key and the service's address, and no more."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from kubernetes import client, config
from urllib3.exceptions import HTTPError

from barncount.common.errors import OutageError, SettingsError

_TIMEOUT_SECONDS = 15
_KEPT_SECONDS = 3600
_REFUSALS = (400, 403, 404, 422)


@dataclass(frozen=True)
class JobSettings:
    image: str
    namespace: str
    gpus: int
    slack_minutes: float
    """What a Job may take beyond its training: waiting for a node, its image, the export."""
    environment: dict[str, str]
    overrides: Path | None
    """YAML whose `labels`, `pod` and `container` are laid over ours."""


class Jobs:
    def __init__(self, settings: JobSettings, kubeconfig: Path | None) -> None:
        configuration = client.Configuration()
        try:
            if kubeconfig:
                config.load_kube_config(
                    str(kubeconfig), client_configuration=configuration, persist_config=False
                )
            else:
                config.load_incluster_config(configuration)
            text = settings.overrides.read_text("utf-8") if settings.overrides else ""
            self._overrides = yaml.safe_load(text) or {}
        except (config.ConfigException, yaml.YAMLError) as error:
            raise SettingsError(f"training on Kubernetes can't start: {error}") from error
        configuration.retries = 0
        self._api, self._settings = client.BatchV1Api(client.ApiClient(configuration)), settings

    def create(self, run_id: int, secret: str, minutes: float) -> str:
        """Returns its name. Raises `SettingsError` where the cluster refuses it."""
        labels = {
            "app.kubernetes.io/name": "barncount",
            "app.kubernetes.io/component": "training-job",
        }
        labels |= self._overrides.get("labels", {})
        job = {
            "metadata": {"generateName": f"barncount-run-{run_id}-", "labels": labels},
            "spec": {
                "backoffLimit": 0,
                "activeDeadlineSeconds": round(60 * (minutes + self._settings.slack_minutes)) or 1,
                "ttlSecondsAfterFinished": _KEPT_SECONDS,
                "template": {"metadata": {"labels": labels}, "spec": self._pod(secret)},
            },
        }
        with _outages():
            try:
                made = self._api.create_namespaced_job(
                    self._settings.namespace, job, _request_timeout=_TIMEOUT_SECONDS
                )
            except client.ApiException as error:
                if error.status not in _REFUSALS:
                    raise
                raise SettingsError(
                    f"Kubernetes refused its Job: {json.loads(error.body)['message']}"
                ) from None
        return str(made.metadata.name)

    def fault(self, name: str) -> str | None:
        """Why the Job can't finish its run any more, if it can't."""
        job = None
        with _outages(), _unless_gone():
            job = self._api.read_namespaced_job(
                name, self._settings.namespace, _request_timeout=_TIMEOUT_SECONDS
            )
        if job is None:
            return "its Job was deleted"
        for condition in job.status.conditions or ():
            if condition.status == "True" and condition.type in ("Failed", "FailureTarget"):
                return f"its Job failed: {condition.reason}: {condition.message}"
            if condition.status == "True" and condition.type == "Complete":
                return "its Job ended without a result"
        return None

    def delete(self, name: str) -> None:
        with _outages(), _unless_gone():
            self._api.delete_namespaced_job(
                name,
                self._settings.namespace,
                propagation_policy="Background",
                _request_timeout=_TIMEOUT_SECONDS,
            )

    def _pod(self, secret: str) -> dict[str, Any]:
        settings = self._settings
        variables = settings.environment | {"BARNCOUNT_API_KEY": secret, "HOME": "/tmp"}
        container = {
            "name": "train",
            "image": settings.image,
            "command": ["python", "-m", "barncount_training.job"],
            "env": [{"name": name, "value": value} for name, value in variables.items()],
            "resources": {
                "limits": {"nvidia.com/gpu": str(settings.gpus)} if settings.gpus else {}
            },
            "volumeMounts": [{"name": "scratch", "mountPath": "/tmp"}],
            "securityContext": {
                "allowPrivilegeEscalation": False,
                "capabilities": {"drop": ["ALL"]},
                "readOnlyRootFilesystem": True,
            },
        }
        pod = {
            "restartPolicy": "Never",
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
            "volumes": [{"name": "scratch", "emptyDir": {}}],
            "containers": [_overlaid(container, self._overrides.get("container", {}))],
        }
        merged: dict[str, Any] = _overlaid(pod, self._overrides.get("pod", {}))
        return merged


def _overlaid(ours: Any, theirs: Any) -> Any:
    """Maps merge, and lists add up."""
    if isinstance(ours, dict) and isinstance(theirs, dict):
        return ours | {key: _overlaid(ours.get(key), value) for key, value in theirs.items()}
    return ours + theirs if isinstance(ours, list) and isinstance(theirs, list) else theirs


@contextmanager
def _unless_gone() -> Iterator[None]:
    try:
        yield
    except client.ApiException as error:
        if error.status != 404:
            raise


@contextmanager
def _outages() -> Iterator[None]:
    try:
        yield
    except (client.ApiException, HTTPError) as error:
        raise OutageError("the Kubernetes API is unavailable") from error
