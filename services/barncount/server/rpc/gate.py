"""Every call passes here. The key or session is checked first, and errors become status codes."""

import asyncio
import inspect
import logging
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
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
from barncount.domain.access import SESSION_PREFIX, Grant, Role
from barncount.server.metrics import CALLS
from barncount.server.rpc.routes import Route
from barncount.server.rpc.streaming import first_of

_OPEN_TO_ALL = "/grpc.health.v1.Health/"
_RECHECK_SECONDS = 1
_STRANGERS_AT_ONCE, _STRANGER_SECONDS = 4, 5
_log = logging.getLogger(__name__)


class _Caller:
    def __init__(
        self, secret: str, role: Role | None, find_grant: Callable[[str], Grant | None]
    ) -> None:
        self._secret, self._role, self._find_grant = secret, role, find_grant
        self._checked = 0.0

    async def authenticate(self) -> Grant:
        if not self._secret:
            raise ServiceError("UNAUTHENTICATED", 'send a key as "authorization: Bearer KEY"')
        grant = await asyncio.to_thread(self._find_grant, self._secret)
        if grant is None and self._secret.startswith(SESSION_PREFIX):
            raise ServiceError("UNAUTHENTICATED", "the session has ended; sign in again")
        if grant is None:
            raise ServiceError("UNAUTHENTICATED", "the key is unknown or revoked")
        self._checked = time.monotonic()
        return grant.narrowed(self._role) if self._role else grant

    async def while_valid(self, messages: AsyncIterator[Any], grant: Grant) -> AsyncIterator[Any]:
        """A stream must not outlive its key, its session or its role."""
        async for message in messages:
            is_due = time.monotonic() - self._checked > _RECHECK_SECONDS
            if is_due and not (await self.authenticate()).reaches(grant.farms):
                raise ServiceError("PERMISSION_DENIED", "your roles have changed")
            yield message


class _Strangers:
    """Calls that need no key. Only a few are read and run at once, on threads of their own.

    So a flood of them can't take the memory and threads that frames need.
    """

    def __init__(self) -> None:
        self._turns = asyncio.Semaphore(_STRANGERS_AT_ONCE)
        self._threads = ThreadPoolExecutor(_STRANGERS_AT_ONCE, "sign-in")

    def handler(self, route: Route) -> Any:
        async def answer(requests: AsyncIterator[Any], context: Any) -> Any:
            try:
                async with self._turns:
                    request = await asyncio.wait_for(first_of(requests), _STRANGER_SECONDS)
                    loop = asyncio.get_running_loop()
                    response = await loop.run_in_executor(self._threads, route.handler, request)
            except TimeoutError:
                late = ServiceError("DEADLINE_EXCEEDED", "the request was too slow to arrive")
                await _abort(context, late, route.method.name)
            except Exception as error:
                await _abort(context, error, route.method.name)
            CALLS.labels(route.method.name, "OK").inc()
            return response

        # As a stream, since gRPC would read a single request before its turn.
        return grpc.stream_unary_rpc_method_handler(answer, *_codecs(route))


class Gate(grpc.aio.ServerInterceptor):
    def __init__(self, routes: dict[str, Route], find_grant: Callable[[str], Grant | None]) -> None:
        self._routes, self._find_grant = routes, find_grant
        self._strangers = _Strangers()
        self._senders: dict[str, Grant] = {}
        self._senders_until = 0.0

    async def intercept_service(self, continuation: Any, handler_call_details: Any) -> Any:
        path = handler_call_details.method
        if path.startswith(_OPEN_TO_ALL):
            return await continuation(handler_call_details)
        route = self._routes.get(path)
        if route and route.role is None:
            return self._strangers.handler(route)
        header = dict(handler_call_details.invocation_metadata).get("authorization", "")
        scheme, _, secret = header.partition(" ")
        secret = secret.strip() if scheme.lower() == "bearer" else ""
        caller = _Caller(secret, route.role if route else None, self._find_grant)
        try:
            if route and route.method.name == "SendFrame":
                return _handler(route, caller, await self._sender(secret, caller))
            grant = await caller.authenticate()
            if route is None:  # Reflection, or a call that this process doesn't serve.
                return await continuation(handler_call_details)
        except ServiceError as error:
            return _refusal(error, route.method.name if route else "other")
        return _handler(route, caller, grant)

    async def _sender(self, secret: str, caller: _Caller) -> Grant:
        """A gateway makes a call for each frame. Its key is checked as often as a stream's is."""
        if time.monotonic() > self._senders_until:
            self._senders, self._senders_until = {}, time.monotonic() + _RECHECK_SECONDS
        if secret not in (senders := self._senders):
            senders[secret] = await caller.authenticate()
        return senders[secret]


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
            request = caller.while_valid(request, grant)
        try:
            async with aclosing(route.handler(request, grant)) as responses:
                async for response in caller.while_valid(responses, grant):
                    await context.write(response)
        except grpc.aio.BaseError:  # The client has gone.
            return
        except Exception as error:
            await _abort(context, error, route.method.name)
        CALLS.labels(route.method.name, "OK").inc()

    codecs = _codecs(route)
    if route.method.client_streaming:
        return grpc.stream_stream_rpc_method_handler(streaming, *codecs)
    if route.method.server_streaming:
        return grpc.unary_stream_rpc_method_handler(streaming, *codecs)
    return grpc.unary_unary_rpc_method_handler(unary, *codecs)


def _codecs(route: Route) -> Any:
    request, response = map(GetMessageClass, (route.method.input_type, route.method.output_type))
    return request.FromString, response.SerializeToString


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
