import pytest

from barncount.client.connection import Connection
from barncount.v1 import common_pb2, jobs_pb2
from barncount.v1.jobs_pb2_grpc import JobServiceStub
from tests import scenes
from tests.installations import Up, new_farm, refused
from tests.kubernetes_servers import start_kubernetes
from tests.servers import eventually

JOBS, PODS = "/apis/batch/v1/namespaces/runs/jobs", "/api/v1/namespaces/runs/pods"


@pytest.fixture(scope="module")
def kubernetes(tmp_path_factory):
    with start_kubernetes(tmp_path_factory.mktemp("kubernetes")) as api:
        yield api


def test_a_run_is_a_job_that_is_watched_and_cleared_away(kubernetes, tmp_path):
    kubernetes.new_namespace("runs")
    (tmp_path / "job.yaml").write_text("pod: {tolerations: [{key: gpu, operator: Exists}]}")
    settings = {
        "runner": "kubernetes",
        "kubeconfig": kubernetes.kubeconfig,
        "job_image": "barncount-training:test",
        "job_namespace": "runs",
        "job_slack_minutes": 0,
        "job_overrides": tmp_path / "job.yaml",
        "training_address": "training:50051",
    }
    with Up(tmp_path / "up", **settings) as up, up.client() as client:
        dataset, training = f"{new_farm(client)}/datasets/set", client.training
        training.upload_dataset(
            dataset, scenes.write_coco(tmp_path / "set", "pig", 2).parent, "pig"
        )
        run = training.start_run(dataset, "north", minutes=30).name
        (pod,) = eventually(lambda: kubernetes.items(PODS))
        (job,), (container,) = kubernetes.items(JOBS), pod["spec"]["containers"]
        assert job["spec"]["activeDeadlineSeconds"] == 1800
        assert container["resources"]["limits"] == {"nvidia.com/gpu": "1"}
        assert pod["spec"]["tolerations"][0]["key"] == "gpu"
        variables = {each["name"]: each["value"] for each in container["env"]}
        assert variables.pop("BARNCOUNT_TRAINING_GPU") == "true"
        assert variables.keys() == {"BARNCOUNT_ADDRESS", "BARNCOUNT_API_KEY", "HOME"}

        up.stop()
        up.start().wait()
        as_the_pod = Connection(up.address, variables["BARNCOUNT_API_KEY"], None, None, 60)
        get_job = JobServiceStub(as_the_pod.channel).GetJob
        assert as_the_pod.call(get_job, jobs_pb2.GetJobRequest()).spec.dataset == dataset
        training.cancel_run(run)
        eventually(lambda: not kubernetes.items(JOBS) + kubernetes.items(PODS))
        with refused("UNAUTHENTICATED"):
            as_the_pod.call(get_job, jobs_pb2.GetJobRequest())

        training.resume_run(run)
        (job,) = eventually(lambda: kubernetes.items(JOBS))
        kubernetes.ask("DELETE", f"{JOBS}/{job['metadata']['name']}")
        assert list(training.watch_run(run))[-1].message == "its Job was deleted"

        *_, late = training.watch_run(training.start_run(dataset, "north", minutes=0.02).name)
        assert late.state == common_pb2.TASK_STATE_FAILED
        assert "DeadlineExceeded" in late.message
        assert "Traceback" not in up.log
