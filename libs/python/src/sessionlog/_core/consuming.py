"""One of the workers that share a consumer's name."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Literal
from uuid import uuid4

import anyio

from ..api import Change, ConsumerClaim, EventChange
from ..errors import DataLoss, LeaseExpired, PermissionDenied, SessionlogError
from .callbacks import call_back
from .caller import Caller
from .claim import Claim
from .feed import feed
from .large_data import Overtaken, bring_back
from .limits import FEED_WAIT_SECONDS, PAGE_ITEMS
from .tenure import Tenure

logger = logging.getLogger("sessionlog")


class Turn:
    """What a handler knows of its worker."""

    def __init__(self, tenure: Tenure) -> None:
        self._tenure = tenure
        self.stopping = False

    @property
    def over(self) -> bool:
        """Another worker may have taken over, and will get this change too."""
        return self._tenure.error is not None

    def stop(self) -> None:
        """Makes `consume` return once this handler has."""
        self.stopping = True


Handler = Callable[[Change, Turn], object]
OnError = Callable[[Exception, Change | None], object]


async def consume(
    caller: Caller,
    name: str,
    handler: Handler,
    *,
    kind: str | Sequence[str] | None = None,
    type: str | Sequence[str] | None = None,
    limit: int | None = None,
    raw: bool = False,
    start: Literal["oldest", "now"] = "oldest",
    worker: str = "worker",
    ttl_seconds: int = 15,
    on_error: OnError | None = None,
    drop_copy: Callable[[], object] | None = None,
) -> None:
    """Hands each of the tenant's changes to `handler(change, turn)`, in order and at least once, until `turn.stop()`.

    The server keeps the cursor. Of the workers that share a name one is active. A handler that raises gets the change
    again, and `on_error(error, change)` hears of it. `drop_copy` is called whenever the consumer reads from the start,
    since a copy from before may have missed a removal: when it is new, and after `DataLoss`, which is otherwise raised.
    """
    request = {"name": name, "worker": f"{worker}-{uuid4().hex[:12]}", "start": start, "ttl_seconds": ttl_seconds}
    query = {"kind": kind, "type": type, "limit": limit, "raw": raw}
    await _Worker(caller.for_background(), request, query, handler, on_error, drop_copy).run()


def _is_passing(error: Exception) -> bool:
    return isinstance(error, SessionlogError) and (error.retryable or isinstance(error, LeaseExpired))


@dataclass
class _Worker:
    caller: Caller
    request: dict[str, Any]
    query: dict[str, Any]
    handler: Handler
    on_error: OnError | None
    drop_copy: Callable[[], object] | None
    attempts: int = 0
    """Failures in a row."""
    handled: set[str] = field(default_factory=set)
    """The ids of the changes after the cursor that have been handled."""
    turn: Turn | None = None

    async def run(self) -> None:
        failures = 0
        while not (self.turn and self.turn.stopping):
            try:
                await self._take_turn()
                failures = 0
            except SessionlogError as error:
                if not _is_passing(error):
                    raise
                failures += 1
                await self._tell(error, None)
                await self.caller.back_off(failures, error)

    async def _take_turn(self) -> None:
        asked_at, ttl = time.monotonic(), self.request["ttl_seconds"]
        granted = await self.caller.call(ConsumerClaim, "consumer.claim", self.request)
        if granted.claim is None:
            await anyio.sleep(ttl / 5)
            return
        claim = Claim(
            self.caller, {"name": self.request["name"], "claim": granted.claim}, granted.cursor, ttl, asked_at
        )
        turn = self.turn = Turn(claim.tenure)
        self.handled.clear()
        try:
            if claim.cursor is None and self.drop_copy:
                await call_back(self.drop_copy)
            while not turn.stopping:
                await claim.tenure.during(lambda: self._handle_page(claim, turn))
        finally:
            await claim.release()

    async def _handle_page(self, claim: Claim, turn: Turn) -> None:
        """After a failure the feed is read again, so that a change which is erased meanwhile is not tried for ever."""
        change = None
        try:
            # A page of the handled changes alone gives the cursor just before the one that has failed.
            query = {**self.query, "limit": min(len(self.handled), PAGE_ITEMS) or self.query["limit"]}
            wait_seconds = 0 if self.attempts else FEED_WAIT_SECONDS
            page = await feed(self.caller, after=claim.cursor, wait_seconds=wait_seconds, **query)
            for change in page.changes:
                if turn.stopping or turn.over:
                    return
                if change.id not in self.handled:
                    await call_back(self.handler, await self._with_large_data(change), turn)
                    self.handled.add(change.id)
                    self.attempts = 0
        except Exception as error:
            await self._recover(claim, error, change)
            return
        failed_next = self.attempts > 0 and bool(self.handled)
        self.handled.clear()
        claim.cursor = page.next_cursor
        if not failed_next:
            self.attempts = 0
            await claim.advance()

    async def _with_large_data(self, change: Change) -> Change:
        """An event keeps its `data_blob` if the token may not read it, or it is gone, which a later change will say."""
        if isinstance(change, EventChange):
            with suppress(Overtaken, PermissionDenied):
                event, _ = await bring_back(self.caller, change.ref, change.event, change.principal, self.query["raw"])
                return replace(change, event=event)
        return change

    async def _recover(self, claim: Claim, error: Exception, change: Change | None) -> None:
        self.attempts += 1
        await claim.report(change.id if change else None, error, self.attempts)
        if not change and isinstance(error, DataLoss) and self.drop_copy:
            await self._tell(error, None)
            await call_back(self.drop_copy)
            self.handled.clear()
            claim.cursor = None
            await claim.advance()
        elif change or _is_passing(error):
            await self._tell(error, change)
            await self.caller.back_off(self.attempts, error)
        else:
            raise error

    async def _tell(self, error: Exception, change: Change | None) -> None:
        if self.on_error:
            await call_back(self.on_error, error, change)
        else:
            logger.warning("The consumer %r will try again", self.request["name"], exc_info=error)
