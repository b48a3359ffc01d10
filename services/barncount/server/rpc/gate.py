"""Every call passes here. The key is checked first, and errors become status codes."""

import asyncio
import inspect
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing
from typing import Any, NoReturn

import grpc
from google.protobuf.message_factory import GetMessageClass

from barncount.common.background import describe
from barncount.common.errors import (
    BarncountError,
    DatasetError,
    ModelError,
    OutageError,
    ServiceError,
    UnreadableError,
    ZoneError,
)
from barncount.domain.access import Grant
from barncount.server.metrics import CALLS
from barncount.server.rpc.routes import Route

_OPEN_TO_ALL = "/grpc.health.v1.Health/"
_RECHECK_SECONDS = 1
_log = logging.getLogger(__name__)


class _Caller:
    def __init__(self, secret: str, find_grant: Callable[[str], Grant | None]) -> None:
        self._secret, self._find_grant = secret, find_grant
        self._checked = 0.0

    async def authenticate(self) -> Grant:
        if not self._secret:
            raise ServiceError("UNAUTHENTICATED", 'send a key as "authorization: Bearer KEY"')
        grant = await asyncio.to_thread(self._find_grant, self._secret)
        if grant is None:
            raise ServiceError("UNAUTHENTICATED", "the key is unknown or revoked")
        self._checked = time.monotonic()
        return grant

    async def while_valid(self, messages: AsyncIterator[Any]) -> AsyncIterator[Any]:
        """A stream must not outlive its key."""
        async for message in messages:
            if time.monotonic() - self._checked > _RECHECK_SECONDS:
                await self.authenticate()
            yield message


class Gate(grpc.aio.ServerInterceptor):
    def __init__(self, routes: dict[str, Route], find_grant: Callable[[str], Grant | None]) -> None:
        self._routes, self._find_grant = routes, find_grant

    async def intercept_service(self, continuation: Any, handler_call_details: Any) -> Any:
        path = handler_call_details.method
        if path.startswith(_OPEN_TO_ALL):
            return await continuation(handler_call_details)
        header = dict(handler_call_details.invocation_metadata).get("authorization", "")
        scheme, _, secret = header.partition(" ")
        caller = _Caller(secret.strip() if scheme.lower() == "bearer" else "", self._find_grant)
        route = self._routes.get(path)
        try:
            grant = await caller.authenticate()
            if route is None:  # Reflection, or a call that this process doesn't serve.
                return await continuation(handler_call_details)
            grant.require(route.role)
        except ServiceError as error:
            return _refusal(error, route.method.name if route else "other")
        return _handler(route, caller, grant)


def _handler(route: Route, caller: _Caller, grant: Grant) -> Any:
    async def unary(request: Any, context: Any) -> Any:
        try:
            if inspect.iscoroutinefunction(route.handler):
                response = await route.handler(request, grant)
            else:
                response = await asyncio.to_thread(route.handler, request, grant)
        except Exception as error:
            await _abort(context, error, route.method.name)
        CALLS.labels(route.method.name, "OK").inc()
        return response

    async def streaming(request: Any, context: Any) -> None:
        if route.method.client_streaming:
            request = caller.while_valid(request)
        try:
            async with aclosing(route.handler(request, grant)) as responses:
                async for response in caller.while_valid(responses):
                    await context.write(response)
        except grpc.aio.BaseError:  # The client has gone.
            return
        except Exception as error:
            await _abort(context, error, route.method.name)
        CALLS.labels(route.method.name, "OK").inc()

    request, response = map(GetMessageClass, (route.method.input_type, route.method.output_type))
    codecs: Any = (request.FromString, response.SerializeToString)
    if route.method.client_streaming:
        return grpc.stream_stream_rpc_method_handler(streaming, *codecs)
    if route.method.server_streaming:
        return grpc.unary_stream_rpc_method_handler(streaming, *codecs)
    return grpc.unary_unary_rpc_method_handler(unary, *codecs)


def _refusal(error: ServiceError, method: str) -> Any:
    async def refuse(requests: Any, context: Any) -> None:
        await _abort(context, error, method)

    return grpc.stream_stream_rpc_method_handler(refuse)


async def _abort(context: Any, error: Exception, method: str) -> NoReturn:
    code, message = status_of(error)
    CALLS.labels(method, code.name).inc()
    await context.abort(code, message)
    raise AssertionError("abort raises")


def status_of(error: BaseException) -> tuple[grpc.StatusCode, str]:
    if isinstance(error, OutageError):
        _log.warning("a call failed: %s", describe(error))
    if isinstance(error, BarncountError):
        message = str(error)[:1000]  # It travels in a header, which has a limit.
        if isinstance(error, ServiceError):
            return grpc.StatusCode[error.code], message
        if isinstance(error, UnreadableError | ZoneError | DatasetError):
            return grpc.StatusCode.INVALID_ARGUMENT, message
        if isinstance(error, ModelError):
            return grpc.StatusCode.FAILED_PRECONDITION, message
    _log.error("a call failed", exc_info=error)
    return grpc.StatusCode.INTERNAL, "the server failed; its log has the cause"
