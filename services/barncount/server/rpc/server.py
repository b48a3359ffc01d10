"""One port for the services given, with health checking and reflection."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from barncount.client.wire import MAX_MESSAGE_BYTES
from barncount.common.errors import SettingsError
from barncount.domain.access import Grant
from barncount.server.rpc.gate import Gate
from barncount.server.rpc.routes import Service, routes_of

_GRACE_SECONDS = 3
_OPTIONS = {
    "grpc.max_receive_message_length": MAX_MESSAGE_BYTES,
    # Clients reconnect now and then, and so find new replicas. Their open streams carry on.
    "grpc.max_connection_age_ms": 300_000,
    "grpc.keepalive_time_ms": 60_000,
    "grpc.http2.min_ping_interval_without_data_ms": 10_000,
    # Or a second installation would share the port, and get half the calls.
    "grpc.so_reuseport": 0,
}


@asynccontextmanager
async def listening(
    services: Sequence[Service],
    find_grant: Callable[[str], Grant | None],
    address: str,
    key_and_certificate: tuple[bytes, bytes] | None,
) -> AsyncIterator[int]:
    """Serve for the length of the block, which is given the port."""
    routes = {path: route for service in services for path, route in routes_of(service)}
    server = grpc.aio.server(interceptors=[Gate(routes, find_grant)], options=[*_OPTIONS.items()])
    names = [service.descriptor.full_name for service in services]
    checks = health.aio.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    reflection.enable_server_reflection([*names, health.SERVICE_NAME], server)
    try:
        if key_and_certificate:
            credentials = grpc.ssl_server_credentials([key_and_certificate])
            port = server.add_secure_port(address, credentials)
        else:
            port = server.add_insecure_port(address)
    except RuntimeError:
        or_tls = ", or the certificate doesn't fit its key" if key_and_certificate else ""
        raise SettingsError(f"can't listen on {address}: it is taken or not ours{or_tls}") from None
    await server.start()
    try:
        for name in names:
            await checks.set(name, health_pb2.HealthCheckResponse.SERVING)
        yield port
    finally:
        await checks.enter_graceful_shutdown()
        await server.stop(_GRACE_SECONDS)
