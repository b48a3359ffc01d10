import json
import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from hypothesis import settings
from PIL import Image

from barncount import Counter
from tests import scenes
from tests.installations import Up

ROOT = Path(__file__).parents[1]
FIXTURES = ROOT / "tests/fixtures"
IN_CI = bool(os.environ.get("CI"))

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_skips_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_skips_in_ci((yield))


def _fail_skips_in_ci(report):
    if IN_CI and report.skipped:
        report.outcome, report.longrepr = (
            "failed",
            f"nothing may be skipped in CI: {report.longrepr}",
        )
    return report


@pytest.fixture(scope="session", autouse=True)
def _no_models_of_the_developer(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BARNCOUNT_MODEL_REPOSITORY", str(tmp_path_factory.mktemp("no-models")))
        yield


@pytest.fixture(scope="session")
def data():
    """The real labelled pictures, which are not ours to publish."""
    folder = Path(os.environ.get("BARNCOUNT_TEST_DATA", ROOT.parent / "shared/data"))
    if not folder.is_dir():
        pytest.skip(f"no real data in {folder}")
    return folder


@pytest.fixture(scope="session")
def counters():
    return {species: Counter(species) for species in ("pig", "chicken")}


@pytest.fixture
def photo(tmp_path):
    """Six drawn pigs: three columns, two rows."""
    Image.fromarray(scenes.pen()[0]).save(tmp_path / "pen.jpg", quality=95)
    return tmp_path / "pen.jpg"


class Command:
    """The installed command, run in a folder of the test's own."""

    def __init__(self, folder):
        self.folder, self.environment = folder, {}

    def start(self, *arguments, **options):
        environment = {k: v for k, v in os.environ.items() if not k.startswith("BARNCOUNT_")}
        environment |= self.environment
        command = [sys.executable, "-m", "barncount", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        return subprocess.Popen(command, cwd=self.folder, env=environment, **pipes | options)

    def __call__(self, *arguments, status=0):
        process = self.start(*arguments)
        stdout, stderr = process.communicate()
        assert process.returncode == status, stderr
        assert "Traceback" not in stderr
        return subprocess.CompletedProcess(arguments, status, stdout, stderr)

    def count(self, *arguments, species="pig", status=0):
        return self.rows("count", *arguments, "--species", species, status=status)

    def rows(self, *arguments, status=0):
        done = self(*arguments, "--format", "jsonl", status=status)
        return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.fixture
def barncount(tmp_path):
    return Command(tmp_path)


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    """The files of a self-signed certificate for localhost, and of its key."""
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=test")
    now, day = datetime.now(UTC), timedelta(days=1)
    signed = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
        .sign(key, hashes.SHA256())
    )
    files = [tmp_path_factory.mktemp("tls") / name for name in ("certificate.pem", "key.pem")]
    files[0].write_bytes(signed.public_bytes(Encoding.PEM))
    files[1].write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    return files


@pytest.fixture(scope="session")
def up(tmp_path_factory):
    """One installation with its defaults. Each test makes a farm of its own."""
    with Up(tmp_path_factory.mktemp("up")) as installation:
        yield installation
        assert "Traceback" not in installation.log


@pytest.fixture
def client(up):
    with up.client() as opened:
        yield opened


@pytest.fixture
def cli(barncount, up):
    barncount.environment = up.client_env
    return barncount
