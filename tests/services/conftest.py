import pytest

from tests.installations import Up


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
