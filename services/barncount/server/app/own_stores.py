"""Where the installation's stores listen, so that no camera or webhook may point at them."""

import os

from sqlalchemy import make_url

from barncount.server.app.settings import Settings

_PORTS = {"redis": 6379, "rediss": 6379, "http": 80, "https": 443}
_POSTGRESQL_PORT = 5432


def store_addresses(settings: Settings) -> list[tuple[str, int]]:
    database = make_url(settings.need("database_url"))
    others = [
        settings.need("redis_url"),
        os.environ.get("AWS_ENDPOINT_URL") or os.environ.get("AWS_ENDPOINT"),
        *(f"grpc://{address}" for address in settings.triton_address),
        *(f"postgresql://{host}" for host in database.normalized_query.get("host", ())),
    ]
    urls = [database, *(make_url(url) for url in others if url)]
    return [
        (url.host, url.port or _PORTS.get(url.drivername, _POSTGRESQL_PORT))
        for url in urls
        if url.host
    ]
