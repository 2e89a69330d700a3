import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

import anyio

from ..errors import LeaseExpired, SessionlogError

T = TypeVar("T")

RELEASE_TIMEOUT_SECONDS = 5


class Tenure:
    """The holding of a lease or of a consumer's claim, which lasts as long as it is renewed in time."""

    def __init__(self, what: str, ttl: float, on_end: Callable[[], object] = lambda: None) -> None:
        self.ttl = ttl
        self._expired = LeaseExpired(f"The {what} could not be renewed in time")
        self._on_end = on_end
        self._error: SessionlogError | None = None
        self._until: float | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._scopes: set[anyio.CancelScope] = set()

    @property
    def error(self) -> SessionlogError | None:
        """Why it is over. Any thread may ask, and a process that was suspended need not wait for the timer."""
        overdue = self._until is not None and time.monotonic() >= self._until
        return self._error or (self._expired if overdue else None)

    def extend_from(self, asked_at: float) -> None:
        """Counts from when the request left, so this side gives up before the server would let another holder in."""
        if self.error:
            return
        # A slow request can be answered after a later one, and must not take back the time that the later one won.
        self._until = max(self._until or 0, asked_at + self.ttl)
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(self._until - time.monotonic(), self.end, self._expired)

    def end(self, error: SessionlogError) -> None:
        if self._error:
            return
        self._error = error
        if self._timer:
            self._timer.cancel()
        for scope in self._scopes:
            scope.cancel()
        self._on_end()

    async def during(self, work: Callable[[], Awaitable[T]]) -> T:
        """Does the work, or raises the reason as soon as the tenure is over."""
        if not self.error:
            with anyio.CancelScope() as scope:
                self._scopes.add(scope)
                try:
                    return await work()
                finally:
                    self._scopes.discard(scope)
        raise self.error or self._expired
