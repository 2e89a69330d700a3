"""What every call shares: the token, the deadline and the retries."""

import random
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Awaitable, Callable, Mapping
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass, replace
from itertools import count
from typing import TypeVar

import anyio
import httpx

from ..errors import BadResponse, RateLimited, SessionlogError, Unauthenticated, Unavailable
from ..types import Retry
from .decoding import decode
from .route import Fields, header_value
from .routes import ROUTES
from .tokens import Tokens
from .transport import Transport, lines_of

T = TypeVar("T")

STREAM_SILENCE_SECONDS = 45
"""Three of the server's heartbeats."""
MAX_RETRY_AFTER_SECONDS = 60

_OF_THE_TENANT = ("admin.", "policy.", "token.", "feed.", "consumer.")


@dataclass(frozen=True)
class Caller:
    transport: Transport
    tokens: Tokens
    principal: str | None
    timeout: float
    retry: Retry

    def __post_init__(self) -> None:
        if not isinstance(self.timeout, int | float) or not self.timeout > 0:
            raise ValueError(f"timeout must be a number of seconds above 0, not {self.timeout!r}")

    def for_background(self) -> "Caller":
        return replace(self, tokens=self.tokens.remembering())

    async def call(self, kind: type[T], operation: str, fields: Fields) -> T:
        return decode(kind, await self.text(operation, fields))

    async def call_for_nothing(self, operation: str, fields: Fields) -> None:
        """A removal must not seem to have happened because a proxy answered 200 with a page of its own."""
        if await self.text(operation, fields) not in ("", "{}"):
            raise BadResponse(f"The answer does not confirm {operation}")

    async def text(self, operation: str, fields: Fields) -> str:
        # A second try would be refused for what the first has changed, as if somebody else had.
        conditional = any(name.startswith("if_") and value is not None for name, value in fields.items())
        once = ROUTES[operation].once or (conditional and not fields.get("dry_run"))
        return await self.retrying(lambda: self._try_once(operation, fields), once=once)

    async def retrying(self, work: Callable[[], Awaitable[T]], *, once: bool = False) -> T:
        attempts = count(1)
        while True:
            try:
                return await work()
            except SessionlogError as error:
                await self.before_retry(next(attempts), error, once=once)

    async def before_retry(self, attempt: int, error: SessionlogError, *, once: bool = False) -> None:
        """Waits until the next try is due, or raises `error` if there is to be none."""
        token_ran_out = isinstance(error, Unauthenticated) and attempt == 1 and self.tokens.renewable
        repeatable = isinstance(error, RateLimited) or (error.retryable and not once)
        if attempt >= self.retry.attempts or not (token_ran_out or repeatable):
            raise error
        await self.back_off(attempt, error)

    async def back_off(self, attempt: int, error: Exception) -> None:
        ceiling = min(self.retry.max_delay, self.retry.min_delay * 2 ** min(attempt - 1, 30))
        asked = error.retry_after if isinstance(error, SessionlogError) else None
        await anyio.sleep(min(asked or 0, MAX_RETRY_AFTER_SECONDS) + random.uniform(ceiling / 2, ceiling))

    def timeout_of(self, operation: str) -> float:
        return max(self.timeout, ROUTES[operation].min_timeout)

    @asynccontextmanager
    async def open(
        self,
        operation: str,
        fields: Fields,
        headers: Mapping[str, str],
        silence: float = STREAM_SILENCE_SECONDS,
        content: AsyncIterable[bytes] | None = None,
    ) -> AsyncIterator[httpx.Response]:
        """One try."""
        if fields.get("principal") is None and not operation.startswith(_OF_THE_TENANT):
            fields = {**fields, "principal": self.principal}
        request = ROUTES[operation].locate(fields)
        remembered = self.tokens.remembers
        headers = {**headers, "authorization": f"Bearer {header_value('token', await self.tokens.get())}"}
        try:
            async with self.transport.send(request, headers, silence, content) as response:
                yield response
        except Unauthenticated as error:
            self.tokens.forget()
            # It may have run out at any try, as during an outage. Only the refusal of a new token is final.
            if remembered:
                raise Unavailable("The token has run out, and the next try asks for a new one") from error
            raise

    async def lines(self, operation: str, fields: Fields, accept: str) -> AsyncGenerator[str, None]:
        async with self.open(operation, fields, {"accept": accept}) as response:
            if not response.headers.get("content-type", "").startswith(accept):
                raise BadResponse(f"The answer is not {accept}")
            async with aclosing(lines_of(response)) as lines:
                async for line in lines:
                    yield line

    async def _try_once(self, operation: str, fields: Fields) -> str:
        timeout = self.timeout_of(operation)
        with anyio.move_on_after(timeout):
            async with self.open(operation, fields, {"accept": "application/json"}, timeout) as response:
                return (await response.aread()).decode(errors="replace")
        raise Unavailable(f"{operation} got no answer in {timeout:g} s")
