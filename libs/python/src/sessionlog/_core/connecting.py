"""anyio and httpcore leave a socket open if they are cancelled just as it connects, or during the TLS handshake."""

import asyncio
from typing import Any

import anyio
import anyio.lowlevel
import httpx

GRACE_SECONDS = 0.5
"""How long a cancellation waits for a connection, which httpcore can then close."""


async def send_cancellably(http: httpx.AsyncClient, request: httpx.Request) -> httpx.Response:
    await anyio.lowlevel.checkpoint_if_cancelled()
    scope = anyio.CancelScope(shield=True)
    half_open: list[Any] = []

    def allow_cancellation() -> None:
        scope.shield = False

    async def trace(step: str, details: dict[str, Any]) -> None:
        if step.endswith("connect_tcp.complete"):
            half_open.append(details["return_value"])
        elif step.endswith("send_request_headers.started"):
            half_open.clear()
            allow_cancellation()

    request.extensions = {**request.extensions, "trace": trace}
    timer = asyncio.get_running_loop().call_later(GRACE_SECONDS, allow_cancellation)
    try:
        with scope:
            response = await http.send(request, stream=True)
    finally:
        timer.cancel()
        for stream in half_open:
            with anyio.CancelScope(shield=True):
                await stream.aclose()
    return response
