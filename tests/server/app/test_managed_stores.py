"""The stores as a platform team runs them: with TLS, behind a pooler, in a region, as a cluster."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest
import redis
from sqlalchemy import func, select

from barncount.common.errors import OutageError
from barncount.server.app.preflight import faults, open_database
from barncount.server.app.settings import Settings
from barncount.server.queue.celery_app import TaskQueue
from barncount.server.queue.connection import connect
from barncount.server.store.schema.farms import farms
from tests.installations import Worker, variables
from tests.servers import S3, PgBouncer, Postgres, Redis, eventually, free_port


@pytest.fixture
def trust(monkeypatch, certificate, tmp_path):
    """Makes the certificate one of the system's CAs."""
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("PGSSLROOTCERT", "SSL_CERT_FILE"):
        monkeypatch.delenv(name, raising=False)
    return lambda: monkeypatch.setenv("SSL_CERT_FILE", str(certificate[0]))


def test_postgresql_is_verified_against_the_systems_cas(tmp_path, certificate, trust):
    server = Postgres(tmp_path / "postgres")
    certificate[1].chmod(0o600)
    server.command += ["-l", f"--ssl_cert_file={certificate[0]}"]
    server.command += [f"--ssl_key_file={certificate[1]}"]

    def fault(host):
        url = f"postgresql://test@{host}:{server.port}/postgres?sslmode=verify-full"
        return "".join(faults(Settings(database_url=url), "database_url"))

    with server:
        assert "certificate verify failed" in fault("localhost")
        trust()
        assert fault("localhost") == ""
        assert "does not match host name" in fault("127.0.0.1")


def test_a_process_keeps_to_its_connections(postgres):
    settings = Settings(database_url=postgres.new_database(), database_connections=3)

    def backend(_):
        with database.read() as connection:
            return connection.scalar(select(func.pg_backend_pid(), func.pg_sleep(0.1)))

    with closing(open_database(settings)) as database, ThreadPoolExecutor(20) as pool:
        assert len(set(pool.map(backend, range(20)))) <= 3


def test_behind_pgbouncer_every_transaction_has_its_time_limit_and_leaves_nothing(
    postgres, tmp_path
):
    limit, both = func.current_setting("idle_in_transaction_session_timeout"), threading.Barrier(2)

    def work(_):
        with database.write() as connection:
            both.wait(60)  # So that both of PgBouncer's connections are in use.
            connection.execute(select(farms))
            return connection.scalar(select(limit))

    with PgBouncer(tmp_path, postgres) as pooler:
        url = postgres.new_database().replace(postgres.address, pooler.address)
        database = open_database(Settings(database_url=url))
        with closing(database), ThreadPoolExecutor(2) as pool:
            assert set(pool.map(work, range(40))) == {"1min"}
        with psycopg.connect(url) as other:
            assert other.execute("SHOW idle_in_transaction_session_timeout").fetchone() == ("0",)
            assert other.execute("SELECT name FROM pg_prepared_statements").fetchall() == []


def test_a_bucket_in_another_region_needs_its_name(tmp_path, monkeypatch):
    server = S3(tmp_path)
    server.environment["MINIO_SITE_REGION"] = "eu-west-1"
    for variable in (server.variables | {"AWS_REGION": "us-east-1"}).items():
        monkeypatch.setenv(*variable)
    with server:
        assert "eu-west-1" in faults(Settings(object_store=server.url), "object_store")[0]
        monkeypatch.setenv("AWS_REGION", "eu-west-1")
        assert faults(Settings(object_store=server.url), "object_store") == []


def test_redis_in_cluster_mode_is_refused(tmp_path, barncount):
    server = Redis(tmp_path / "redis")
    server.command += ["--cluster-enabled", "yes", "--cluster-port", free_port()]
    stores = {"database_url": f"sqlite:///{tmp_path}/barn.db", "object_store": tmp_path / "objects"}
    barncount.environment = variables(stores | {"redis_url": server.url})
    with server:
        server.client.execute_command("CLUSTER ADDSLOTSRANGE 0 16383")
        eventually(lambda: server.client.set("ready", 1), ignoring=[redis.RedisError])
        assert "cluster mode" in "".join(faults(Settings(redis_url=server.url), "redis_url"))
        for command in (["serve", "recounts", "--port=0"], ["worker", "recounts"]):
            assert "cluster mode" in barncount(*command, status=2).stderr


def test_tasks_pass_through_redis_over_tls_whose_certificate_is_checked(
    tmp_path, certificate, trust
):
    server, port = Redis(tmp_path / "redis"), free_port()
    server.command += ["--tls-port", port, "--tls-auth-clients", "no"]
    server.command += ["--tls-cert-file", certificate[0], "--tls-key-file", certificate[1]]
    url = f"rediss://localhost:{port}"

    def assert_refused(url):
        assert "certificate verify failed" in faults(Settings(redis_url=url), "redis_url")[0]
        with pytest.raises(OutageError):
            TaskQueue(connect(url), url, "training").send(1)

    with server:
        assert_refused(url)
        trust()
        assert_refused(f"rediss://127.0.0.1:{port}")
        assert faults(Settings(redis_url=url), "redis_url") == []
        queue = TaskQueue(connect(url), url, "training")
        queue.send(1)
        assert queue.waiting() == 1
        own = {"redis_url": url, "database_url": f"sqlite:///{tmp_path}/barn.db", "address": "-"}
        with Worker(tmp_path / "worker", "training", variables(own)) as worker:
            eventually(lambda: not queue.waiting())
            assert "Traceback" not in worker.log
