import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import aclosing, suppress
from typing import TypeVar

import anyio

from ..api import AppendReceipt, DraftReceipt, LeaseAcquireFields, LeaseGrant
from ..errors import DataLoss, LeaseLost, SessionlogError
from ..types import LeaseFrame
from .appending import send_events
from .caller import Caller
from .encoding import EncodedEvent
from .following import frames
from .route import Fields, Items
from .sessions import acquire_lease, release_lease, renew_lease
from .tasks import Progress, Task, stop
from .tenure import RELEASE_TIMEOUT_SECONDS, Tenure

Answer = TypeVar("Answer", AppendReceipt, DraftReceipt, LeaseGrant)

DEFAULT_TTL_SECONDS = 60
NO_EVENTS = "sessionlog.none"
"""A type that no event is meant to have, for a stream that is only after named frames."""

logger = logging.getLogger("sessionlog")


class LeaseKeeper:
    """Renews one lease, and finds out when it is lost or its run is asked to stop."""

    def __init__(self, caller: Caller, ref: str, request: LeaseAcquireFields) -> None:
        self._caller = caller.for_background()
        self._ref, self._request, self._principal = ref, request, request.get("principal")
        self.progress = Progress()
        self.tenure = Tenure("lease", request.get("ttl_seconds") or DEFAULT_TTL_SECONDS, self.progress.notify)
        self.stop_requested = False
        self._grant: LeaseGrant | None = None
        self._tasks: list[Task] = []

    @property
    def grant(self) -> LeaseGrant:
        if not self._grant:
            raise RuntimeError("A lease is acquired by entering its `with` block")
        return self._grant

    async def acquire(self) -> None:
        asked_at = time.monotonic()
        self._grant = await acquire_lease(self._caller, self._ref, **self._request)
        self._expires_at = self.grant.expires_at
        self.tenure.extend_from(asked_at)
        self._in_background(lambda: self._renew_regularly(asked_at))
        self._in_background(self._watch)

    async def release(self) -> None:
        await stop(*self._tasks)
        # A lease that cannot be released runs out by itself, which is no reason to fail finished work.
        with anyio.move_on_after(RELEASE_TIMEOUT_SECONDS, shield=True), suppress(Exception):
            await release_lease(self._caller, self._ref, self.grant.lease, principal=self._principal)

    async def send(self, events: Sequence[EncodedEvent], given: Fields) -> AppendReceipt:
        asked_at = time.monotonic()
        fields = {**given, "lease": self.grant.lease, "principal": self._principal}
        receipt = await self._heed(lambda: send_events(self._caller, self._ref, events, fields))
        if not receipt.replayed:
            self.tenure.extend_from(asked_at)
        return receipt

    async def send_chunks(self, first_index: int, chunks: list[bytes]) -> DraftReceipt:
        session = {"ref": self._ref, "principal": self._principal, "lease": self.grant.lease}
        fields = {**session, "first_index": first_index, "chunks": Items(chunks)}
        return await self._heed(lambda: self._caller.call(DraftReceipt, "draft.write", fields))

    def _in_background(self, work: Callable[[], Awaitable[None]]) -> None:
        async def until_the_end() -> None:
            try:
                await self.tenure.during(work)
            except Exception:
                # The watch is refused to a token without `read`. Renewals then find the loss.
                logger.debug("Background work for the lease of %r has ended", self._ref, exc_info=True)

        self._tasks.append(Task(until_the_end))

    async def _heed(self, request: Callable[[], Awaitable[Answer]]) -> Answer:
        """Any answer to the holder may say that the lease is lost, or that the run is to stop."""
        try:
            answer = await self.tenure.during(request)
        except LeaseLost as error:
            self.tenure.end(error)
            raise
        if answer.stop_requested:
            self._stop()
        return answer

    def _stop(self) -> None:
        self.stop_requested = True
        self.progress.notify()

    async def _renew_regularly(self, asked_at: float) -> None:
        while True:
            await anyio.sleep(max(0, asked_at + self.tenure.ttl / 3 - time.monotonic()))
            asked_at = time.monotonic()
            # A connection that has gone silent must not use up the time in which another would get through.
            with anyio.move_on_after(self.tenure.ttl / 2):
                await self._renew()

    async def _watch(self) -> None:
        """Of a loss, a frame is only a hint to ask at once: the answer to a renewal says whether this lease stands."""
        stream = frames(
            self._caller, self._ref, type=NO_EVENTS, after=self.grant.start_cursor, principal=self._principal
        )
        try:
            async with aclosing(stream):
                async for frame in stream:
                    if not isinstance(frame, LeaseFrame):
                        continue
                    if frame.lease and frame.lease.epoch == self.grant.epoch and frame.lease.stop_requested:
                        self._stop()
                    elif not frame.lease or frame.lease.expires_at != self._expires_at:
                        await self._renew()
        except DataLoss:
            # A session that is forgotten sends no frame, and breaks the stream instead.
            await self._renew()

    async def _renew(self) -> None:
        asked_at = time.monotonic()
        try:
            grant = await self._heed(
                lambda: renew_lease(self._caller, self._ref, self.grant.lease, principal=self._principal)
            )
        except SessionlogError as error:
            if not error.retryable:
                self.tenure.end(error)
        except Exception:
            logger.warning("The lease of %r could not be renewed", self._ref, exc_info=True)
        else:
            self._expires_at = grant.expires_at
            self.tenure.extend_from(asked_at)
