"""Started by a Celery worker or as a Kubernetes Job, with BARNCOUNT_ADDRESS and its own key."""

import sys
import tempfile
from pathlib import Path

from barncount.common.errors import BarncountError, ServiceError
from barncount_training.job.attempt import Attempt
from barncount_training.job.connection import JobConnection

try:
    connection = JobConnection()
    with tempfile.TemporaryDirectory(prefix="barncount-") as scratch:
        try:
            Attempt(connection, Path(scratch)).run()
        except BarncountError as error:
            connection.fail(str(error).replace(f"{scratch}/", ""))
except ServiceError as error:
    sys.exit(f"barncount: the training job ends: {error}")
