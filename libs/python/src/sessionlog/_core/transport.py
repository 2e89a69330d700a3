"""One try of one request."""

from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

import anyio
import httpx

from ..errors import InvalidRequest, Unavailable
from .connecting import send_cancellably
from .refusals import error_of_response
from .route import Located

# With a limit, followers could take every connection, and a lease would run out while its renewal waits for one.
_LIMITS = httpx.Limits(max_connections=None, max_keepalive_connections=20)


class Transport:
    def __init__(self, url: str, options: Mapping[str, Any]) -> None:
        try:
            parsed = httpx.URL(url)
        except httpx.InvalidURL as error:
            raise ValueError(f"The URL is not valid: {error}") from error
        if parsed.scheme not in ("http", "https") or not parsed.host:
            raise ValueError("The URL must start with http:// or https://")
        # httpx would send a login in place of the token.
        if parsed.userinfo or parsed.query or parsed.fragment:
            raise ValueError("The URL must have no login, query or fragment")
        self._base = url.rstrip("/")
        self._options = {"limits": _LIMITS, **options}

    def open(self) -> None:
        self._http = httpx.AsyncClient(**self._options)

    async def aclose(self) -> None:
        await self._http.aclose()

    @asynccontextmanager
    async def send(
        self, request: Located, headers: Mapping[str, str], silence: float, content: AsyncIterable[bytes] | None = None
    ) -> AsyncIterator[httpx.Response]:
        """Gives a successful response, whose body is still to be read. `silence` bounds each wait for the server."""
        try:
            built = self._http.build_request(
                request.method,
                self._base + request.target,
                headers={**request.headers, **headers},
                content=content or request.body,
                timeout=silence,
            )
            response = await send_cancellably(self._http, built)
            try:
                if not response.is_success:
                    await response.aread()
                    raise error_of_response(response)
                yield response
            finally:
                with anyio.CancelScope(shield=True):
                    await response.aclose()
        except httpx.InvalidURL as error:
            raise InvalidRequest(f"The request does not fit in a URL: {error}") from error
        except httpx.RequestError as error:
            raise Unavailable(f"Cannot reach {self._base}: {str(error) or type(error).__name__}") from error


async def lines_of(response: httpx.Response) -> AsyncGenerator[str, None]:
    """httpx's own lines also end at U+2028 and U+0085, which JSON leaves unescaped in a string."""
    rest = bytearray()
    async for chunk in response.aiter_bytes():
        *ends, start = chunk.split(b"\n")
        for end in ends:
            yield (rest + end).removesuffix(b"\r").decode(errors="replace")
            rest.clear()
        rest += start
    if rest:
        raise Unavailable("The answer ended in the middle of a line")
