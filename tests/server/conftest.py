from contextlib import closing

import pytest

from barncount.server.store.database import Database
from barncount.server.store.objects import open_objects
from tests.servers import S3, Postgres


@pytest.fixture(scope="module")
def postgres(tmp_path_factory):
    with Postgres(tmp_path_factory.mktemp("postgres")) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/barn.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def database(database_url):
    with closing(Database(database_url)) as opened:
        opened.migrate()
        yield opened


@pytest.fixture
def objects(database_url, tmp_path, monkeypatch):
    """A folder beside SQLite, and S3 beside PostgreSQL."""
    if database_url.startswith("sqlite"):
        yield open_objects(str(tmp_path / "objects"))
        return
    with S3(tmp_path / "s3") as server:
        for variable in server.variables.items():
            monkeypatch.setenv(*variable)
        yield open_objects(server.url)
