"""A real file system that fills up, which needs no root."""

import shutil
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.servers import Server, tool

_MOUNT = """
mv "$0" seed && mkdir "$0" && mount -t tmpfs -o "size=$1m,mode=700" disk "$0" &&
cp -a seed/. "$0" && echo mounted && exec sleep 86400
"""


class SmallDisk(Server):
    """A disk in memory, at `folder`/`name` for the commands that begin with `enter`.

    It starts with what is there. Other processes reach it at `path`.
    """

    def __init__(self, folder, name, megabytes):
        unshare = [tool("unshare"), "--map-root-user", "--mount"]
        super().__init__(folder, [*unshare, "sh", "-c", _MOUNT, name, megabytes])
        self._name, self._megabytes = name, megabytes
        (folder / name).mkdir(exist_ok=True)

    def ready(self):
        self.enter = [tool("nsenter"), f"--target={self.process.pid}", "--user", "--mount"]
        self.enter += ["--preserve-credentials", "--wd"]
        self.path = Path(f"/proc/{self.process.pid}/cwd", self._name)
        return "mounted" in self.log

    @contextmanager
    def full(self):
        self._resize(shutil.disk_usage(self.path).used // 2**20 + 20)  # So that filling is cheap.
        other = fill(self.path)
        try:
            yield
        finally:
            self._resize(self._megabytes)
            other.unlink()

    def _resize(self, megabytes):
        options = ["--options-source=disable", "-o", f"remount,size={megabytes}m"]
        subprocess.run([*self.enter, "mount", *options, self._name], check=True)


def fill(folder, leaving=0):
    """Take the free space, as another program might. Returns the file that holds it."""
    with (folder / "other").open("ab", buffering=0) as other, suppress(OSError):
        while shutil.disk_usage(folder).free > leaving:
            other.write(bytes(2**20))
    return folder / "other"
