"""A worker's part: run one training process, and say why if it dies."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping

from barncount.domain.times import SECOND
from barncount.server.store.database import Database
from barncount.server.store.runs import JOB_LEASES, claim, held_by, release

# The process reads users' files, so it gets none of the installation's secrets.
_WITHHELD = ("BARNCOUNT_", "AWS_", "PG", "CELERY_")


class TrainingTask:
    def __init__(self, database: Database, environment: Mapping[str, str], lease: float) -> None:
        self._database, self._environment, self._lease = database, environment, lease
        self._process: subprocess.Popen[bytes] | None = None
        self._stopping = False

    def run(self, run_id: int) -> None:
        with self._database.write() as connection:
            claimed = claim(connection, run_id, int(2 * JOB_LEASES * self._lease * SECOND))
        if claimed is None:
            return
        run, secret = claimed
        plain = {
            name: value for name, value in os.environ.items() if not name.startswith(_WITHHELD)
        }
        with tempfile.TemporaryDirectory(prefix="barncount-") as scratch:
            environment = plain | {
                **self._environment,
                "BARNCOUNT_API_KEY": secret,
                "TMPDIR": scratch,
            }
            # At a low priority, since it may share its cores with the cameras' frames.
            command = ["nice", sys.executable, "-m", "barncount_training.job"]
            self._process = subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL)
            if self._stopping:
                self._process.terminate()
            status = self._process.wait()
        with self._database.write() as connection:
            if held := held_by(connection, run.key_id, for_update=True):
                if self._stopping:
                    release(
                        connection, held, "queued", "its worker stopped, and another will go on"
                    )
                else:
                    release(connection, held, "failed", _cause(status))

    def stop(self) -> None:
        self._stopping = True
        if self._process:
            self._process.terminate()


def _cause(status: int) -> str:
    if status == -signal.SIGKILL:
        return "its process was killed, perhaps for want of memory"
    return f"its process ended with status {status}; the worker's log has the cause"
