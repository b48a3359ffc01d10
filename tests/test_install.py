"""The ways to install, each into a clean environment, counting outside the checkout."""

import json
import subprocess
import sys
import zipfile

import pytest

from tests.conftest import ROOT


def run(*command, cwd):
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture
def clone(tmp_path):
    """The working tree as git would hand it over, in a path with a space."""
    folder = tmp_path / "fresh clone"
    folder.mkdir()
    git = ["git", f"--git-dir={folder}/.git", "-c", "user.name=test", "-c", "user.email="]
    run("git", "init", "--quiet", cwd=folder)
    run(*git, f"--work-tree={ROOT}", "add", "--all", cwd=ROOT)
    run(*git, "commit", "--quiet", "--no-gpg-sign", "--message=test", cwd=folder)
    run(*git, "reset", "--quiet", "--hard", cwd=folder)
    return folder


def count(command, photo):
    arguments = ["count", photo.name, "--species", "pig", "--format", "jsonl"]
    return json.loads(run(command, *arguments, cwd=photo.parent))["count"]


def test_run_sets_itself_up_and_prints_only_the_result(clone, photo):
    assert count(clone / "run", photo) == 6


def test_an_install_from_git_or_a_wheel_counts_without_torch(clone, photo, tmp_path):
    run(sys.executable, "-m", "build", "--outdir", tmp_path, cwd=clone)
    (wheel,) = tmp_path.glob("*.whl")
    for part in ("web/templates/pen.html", "web/static/page.js", "recipes/dfccnet.toml"):
        assert any(name.endswith(part) for name in zipfile.ZipFile(wheel).namelist())
    package = f"git+{clone.as_uri()}"
    run(sys.executable, "-m", "venv", "env", cwd=tmp_path)
    pip = tmp_path / "env/bin/pip"
    run(pip, "install", "--no-compile", "-c", ROOT / "constraints.txt", package, cwd=tmp_path)
    clone.rename(tmp_path / "moved")
    installed = run(pip, "list", cwd=tmp_path).lower()
    assert not any(name in installed for name in ("torch", "sqlalchemy", "redis", "celery"))
    run(tmp_path / "env/bin/python", "-c", "import barncount.gateway.forwarding", cwd=tmp_path)
    assert count(tmp_path / "env/bin/barncount", photo) == 6
    run(pip, "install", "--no-deps", "--force-reinstall", wheel, cwd=tmp_path)
    assert count(tmp_path / "env/bin/barncount", photo) == 6
