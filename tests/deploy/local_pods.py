"""The rendered chart's pods as local processes, each on a loopback address of its own."""

import itertools
import os
import re
import sys
from pathlib import Path

from barncount.server.app.trial_secrets import new_secrets
from tests.servers import TOOLS, Postgres, Server, Triton, free_port


class LocalPods:
    def __init__(self, resources, folder):
        self._resources, self._folder = resources, folder
        network, numbers = "127.{}.{}".format(*divmod(free_port(), 256)), itertools.count(1)
        names = (name for kind, name in resources if kind in ("Deployment", "StatefulSet", "Pod"))
        self.hosts = {name: f"{network}.{next(numbers)}" for name in names}
        for (kind, name), resource in resources.items():
            if kind == "Service":
                component = resource["spec"]["selector"]["app.kubernetes.io/component"]
                self.hosts[name] = self.hosts[component]
        self._secrets = new_secrets("default", "barn-barncount")

    def secret(self, name, key):
        return self._secrets[f"barn-barncount-{name.removeprefix('barn-barncount-')}"][key]

    def server(self, kind, name, containers="containers"):
        resource, folder = self._resources[kind, name], self._folder / f"{name}-{containers}"
        pod = resource["spec"] if kind == "Pod" else resource["spec"]["template"]["spec"]
        (container,) = pod[containers]
        paths = [mount["mountPath"] for mount in container["volumeMounts"]]

        def local(text):
            text = re.sub(
                "|".join(rf"(?<![\w/]){path}\b" for path in paths), rf"{folder}\g<0>", text
            )
            text = re.sub(r"\b0\.0\.0\.0|127\.0\.0\.1", self.hosts[name], text).replace("$$", "$")
            service = r"barn-barncount-([a-z-]+)(\.default\.svc)?"
            return re.sub(service, lambda found: self.hosts[found[1]], text)

        self._mount(pod, container, folder, local)
        environment = {each["name"]: local(self._value(each)) for each in container.get("env", [])}
        command = [local(part) for part in container.get("command", []) + container.get("args", [])]
        port = next((each["containerPort"] for each in container.get("ports", [])), None)
        environment |= {
            "PATH": f"{Path(sys.executable).parent}:{TOOLS / 'bin'}:{os.environ['PATH']}"
        }
        server = Server(
            folder,
            command,
            environment | {"AWS_EC2_METADATA_DISABLED": "true"},
            port,
            self.hosts[name],
        )
        if name == "entry" and not os.geteuid():  # As root, it would switch to another user.
            server.command[-1] = server.command[-1].rstrip() + " -g 'user root;'"
        if name == "triton":  # The test's build of it must be told where its backends are.
            ours = Triton(folder)
            ours.command = [
                ours.command[0],
                *command[1:],
                *(f for f in ours.command[1:] if "backend" in f),
            ]
            ours.host, ours.address = server.host, server.address
            ours.ready = server.ready
            return ours
        if name == "postgres":  # In place of the image's entry point.
            ours = Postgres(folder, server.host, port)
            ours.command += command[1:]
            ours.owner = environment["POSTGRES_USER"]
            return ours
        return server

    def _value(self, variable):
        if "value" in variable:
            return variable["value"]
        source = variable["valueFrom"]["secretKeyRef"]
        return "" if source.get("optional") else self.secret(**source)

    def _mount(self, pod, container, folder, local):
        volumes = {volume["name"]: volume for volume in pod["volumes"]}
        for mount in container["volumeMounts"]:
            place, volume = folder / mount["mountPath"][1:], volumes.get(mount["name"], {})
            place.mkdir(parents=True, exist_ok=True)
            if name := volume.get("configMap", {}).get("name"):
                for key, text in self._resources["ConfigMap", name.removeprefix("barn-barncount-")][
                    "data"
                ].items():
                    (place / key).write_text(local(text))
            if name := volume.get("secret", {}).get("secretName"):
                for key, text in self._secrets[name].items():
                    (place / key).write_text(text)
