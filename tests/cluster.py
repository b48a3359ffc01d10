"""The services as processes of their own, on Redis, PostgreSQL, S3 and Triton."""

import subprocess
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import psycopg

from barncount.client import Client
from tests.installations import BARNCOUNT, Serve, Worker, encryption_key, variables
from tests.servers import S3, Postgres, Redis, Triton, free_port


class Cluster(SimpleNamespace):
    """Its servers and a client of each service, by name."""

    def sql(self, statement):
        with psycopg.connect(self.environment["BARNCOUNT_DATABASE_URL"]) as connection:
            return connection.execute(statement).fetchall()

    def worker(self, kind):
        return Worker(self.folder / f"worker-{free_port()}", kind, self.environment)


@contextmanager
def start_cluster(folder, processes, tritons=1, adapt=lambda server: server, **settings):
    """Each of `processes` names the services that share one. `adapt` may change each server."""
    with ExitStack() as stack:
        parts = {
            kind.__name__.lower(): stack.enter_context(adapt(kind(folder / kind.__name__)))
            for kind in (Redis, Postgres, S3)
        }
        replicas = [stack.enter_context(Triton(folder / f"triton-{n}")) for n in range(tritons)]
        environment = parts["s3"].variables
        services = {names: adapt(Serve(folder / names, names, environment)) for names in processes}
        by_name = {name: services[names] for names in processes for name in names.split()}
        environment |= variables(
            {
                "database_url": parts["postgres"].new_database(),
                "redis_url": parts["redis"].url,
                "object_store": parts["s3"].url,
                "triton_address": ",".join(replica.address for replica in replicas),
                "encryption_key": encryption_key(),
                "allowed_networks": "127.0.0.1/32",
                "lease_seconds": 4,
                "threads": 2,
                **{f"{name}_address": service.address for name, service in by_name.items()},
                **settings,
            }
        )
        for service in services.values():
            service.environment |= environment  # It was made before the addresses were known.
            stack.callback(service.start().stop)
        key = subprocess.check_output([*BARNCOUNT, "keys", "bootstrap"], env=environment, text=True)
        clients = {
            name: stack.enter_context(Client(service.wait().address, key, timeout=120))
            for name, service in by_name.items()
        }
        more = {"triton": replicas[0], "tritons": replicas, "folder": folder, "key": key}
        yield Cluster(**parts, **clients, **more, services=by_name, environment=environment)
        for service in services.values():
            assert "Traceback" not in service.log, service.log
