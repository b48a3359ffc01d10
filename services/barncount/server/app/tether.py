"""Child processes that are told to end when their parent does, however it dies."""

import subprocess
from collections.abc import Sequence
from typing import Any

# Our end of its standard input closes as we die, or on `communicate`.
_TETHERED = 'exec 3<&0; (read -r _ <&3; kill $$ 2>/dev/null) & exec "$0" "$@"'


def tethered(command: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        ["sh", "-c", _TETHERED, *command], stdin=subprocess.PIPE, process_group=0, **options
    )
