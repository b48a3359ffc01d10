"""This checkout and an earlier commit, to be measured in one run."""

import argparse
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]


class Release(NamedTuple):
    name: str
    folder: Path

    @property
    def environment(self) -> dict[str, str]:
        """With this, the `barncount` command runs the release's code."""
        return {"PYTHONPATH": str(self.folder / "services")}


THIS = Release("this checkout", ROOT)


def parser_for(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--beside", metavar="COMMIT", help="also measure this commit")
    return parser


@contextmanager
def releases(commit: str | None) -> Iterator[list[Release]]:
    if commit is None:
        yield [THIS]
        return
    with tempfile.TemporaryDirectory() as folder:
        wanted = ["git", "-C", ROOT, "archive", commit, "services", "model_repository"]
        subprocess.run(["tar", "-xC", folder], input=subprocess.check_output(wanted), check=True)
        yield [Release(commit, Path(folder)), THIS]
