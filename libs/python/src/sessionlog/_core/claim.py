import asyncio
import logging
import re
import time
from contextlib import suppress

import anyio

from ..errors import LeaseExpired, SessionlogError
from .caller import Caller
from .limits import CONSUMER_ERROR_CODE_POINTS
from .route import Fields
from .tasks import Task, stop
from .tenure import RELEASE_TIMEOUT_SECONDS, Tenure

_NOT_TEXT = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")

logger = logging.getLogger("sessionlog")


class Claim:
    """One worker's turn at a consumer. It saves the cursor, and finds out when another worker may have taken over."""

    def __init__(self, caller: Caller, names: Fields, cursor: str | None, ttl: float, asked_at: float) -> None:
        self._caller, self._names = caller, names
        self.cursor = cursor
        """All before it has been handled. None at the start."""
        self._stuck: Fields | None = None
        self._committing = asyncio.Lock()
        """So that an older cursor never lands after a later one."""
        self.tenure = Tenure("claim", ttl)
        self.tenure.extend_from(asked_at)
        self._renewing = Task(self._renew_regularly)

    async def advance(self) -> None:
        """Says that the worker gets on."""
        self._stuck = None
        await self._commit()

    async def report(self, change_id: str | None, error: Exception, attempts: int) -> None:
        message = _NOT_TEXT.sub(" ", (str(error) or type(error).__name__)[:CONSUMER_ERROR_CODE_POINTS])
        self._stuck = {"error": message, "attempts": attempts} | ({"change_id": change_id} if change_id else {})
        await self._commit()

    async def release(self) -> None:
        self.tenure.end(LeaseExpired("The claim has been released"))
        await stop(self._renewing)
        # A claim that cannot be released runs out by itself.
        with anyio.move_on_after(RELEASE_TIMEOUT_SECONDS, shield=True), suppress(Exception):
            await self._send(release=True)

    async def _commit(self) -> None:
        """Never fails: the next commit makes up for one that is lost, and a refusal ends the turn."""
        async with self._committing:
            asked_at = time.monotonic()
            try:
                await self.tenure.during(self._send)
                self.tenure.extend_from(asked_at)
            except SessionlogError as error:
                if not error.retryable:
                    self.tenure.end(error)
            except Exception:
                logger.warning("The claim of %r could not be renewed", self._names["name"], exc_info=True)

    async def _send(self, *, release: bool = False) -> None:
        state = {"cursor": self.cursor, "stuck": self._stuck, "release": release}
        await self._caller.call_for_nothing("consumer.commit", {**self._names, **state})

    async def _renew_regularly(self) -> None:
        while True:
            await anyio.sleep(self.tenure.ttl / 3)
            await self._commit()
