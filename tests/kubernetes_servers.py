"""A real control plane. It has no kubelet, so pods are admitted and stay pending."""

import json
import secrets
import ssl
from contextlib import ExitStack, contextmanager

import httpx
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from tests.servers import Server, eventually, free_port, tool

CONTROLLERS = "deployment,replicaset,statefulset,job,serviceaccount,garbagecollector"


class Kubernetes(Server):
    def __init__(self, folder, etcd):
        super().__init__(folder)
        self.token = secrets.token_hex()
        (folder / "tokens.csv").write_text(f"{self.token},admin,1,system:masters\n")
        key = ec.generate_private_key(ec.SECP256R1())
        (folder / "sa.key").write_bytes(
            key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption())
        )
        self.command = [
            tool("kube-apiserver"),
            f"--etcd-servers=http://{etcd.address}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--secure-port={self.port}",
            "--cert-dir=certs",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--service-account-key-file=sa.key",
            "--service-account-signing-key-file=sa.key",
            f"--service-account-issuer=https://{self.address}",
            "--service-cluster-ip-range=10.96.0.0/24",
        ]
        self.kubeconfig = self.write_kubeconfig("admin", self.token)

    def write_kubeconfig(self, name, token):
        cluster = {
            "server": f"https://{self.address}",
            "certificate-authority": str(self.folder / "certs/apiserver.crt"),
        }
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        path = self.folder / f"{name}.kubeconfig"
        path.write_text(json.dumps(config))
        path.chmod(0o600)
        return path

    def ask(self, method, path, body=None, token=None):
        return httpx.request(
            method,
            f"https://{self.address}{path}",
            json=body,
            headers={"authorization": f"Bearer {token or self.token}"},
            verify=ssl.create_default_context(cafile=self.folder / "certs/apiserver.crt"),
            trust_env=False,
            timeout=60,
        )

    def items(self, path):
        return self.ask("GET", path).raise_for_status().json()["items"]

    def new_namespace(self, name):
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        self.ask(
            "POST", "/api/v1/namespaces", {"metadata": {"name": name, "labels": labels}}
        ).raise_for_status()
        eventually(lambda: self.items(f"/api/v1/namespaces/{name}/serviceaccounts"))

    def ready(self):
        return self.ask("GET", "/readyz").is_success


@contextmanager
def start_kubernetes(folder):
    etcd, peer = Server(folder / "etcd"), f"http://127.0.0.1:{free_port()}"
    etcd.command = [
        tool("etcd"),
        "--data-dir=data",
        "--unsafe-no-fsync",
        f"--listen-peer-urls={peer}",
    ]
    etcd.command += [
        f"--{kind}-client-urls=http://{etcd.address}" for kind in ("listen", "advertise")
    ]
    with ExitStack() as stack:
        api = stack.enter_context(Kubernetes(folder / "api", stack.enter_context(etcd)))
        controllers = [tool("kube-controller-manager"), f"--kubeconfig={api.kubeconfig}"]
        controllers += ["--secure-port=0", "--leader-elect=false", f"--controllers={CONTROLLERS}"]
        stack.callback(Server(folder / "controllers", controllers).start().stop)
        yield api
