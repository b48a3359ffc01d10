"""Started by a Celery worker or as a Kubernetes Job, with BARNCOUNT_ADDRESS and its own key."""

import sys
import tempfile
from pathlib import Path

from barncount.common.errors import BarncountError, ServiceError
from barncount_training.job.attempt import Attempt
from barncount_training.job.line import Line

try:
    line = Line()
    with tempfile.TemporaryDirectory(prefix="barncount-") as scratch:
        try:
            Attempt(line, Path(scratch)).run()
        except BarncountError as error:
            line.fail(str(error).replace(f"{scratch}/", ""))
except ServiceError as error:
    sys.exit(f"barncount: the training job ends: {error}")
