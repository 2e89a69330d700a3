"""The requests that adapters make, in either of the client's styles.

An adapter's logic is written once, as coroutines. With a blocking store they never suspend, so `finish` runs them on
the caller's thread, with no event loop.
"""

import asyncio
import threading
import time
from collections.abc import Awaitable, Sequence
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Literal, TypeVar
from weakref import WeakKeyDictionary

from ... import AppendReceipt, AsyncClient, BadResponse, Client, DataLoss, EventPage, NewEvent, Unavailable
from ..._core.limits import PAGE_ITEMS
from ...api import SessionList, Settings
from .cache import Cache
from .history_error import HistoryError, HistoryFault
from .mirror import Mirror
from .queue import WriteQueue
from .records import Record

Result = TypeVar("Result")
Durability = Literal["log", "projected"]

CACHE_CHARS = 64 * 1024 * 1024
SEQS_PER_REDACTION = 1_000
# The server itself waits two seconds for its projection each time.
STALE_ATTEMPTS = 5


@dataclass(frozen=True)
class Shared:
    """It belongs to a client and not to an adapter, since a server commonly makes a new adapter for every request."""

    mirrors: Cache[Mirror] = field(default_factory=lambda: Cache(CACHE_CHARS))
    writes: WriteQueue = field(default_factory=WriteQueue)


_shared: WeakKeyDictionary[object, Shared] = WeakKeyDictionary()
_sharing = threading.Lock()


class Store:
    def __init__(
        self, client: Client | AsyncClient, create: Settings | None, durability: Durability | None, *, blocking: bool
    ) -> None:
        if not isinstance(client, Client | AsyncClient):
            raise TypeError(f"client must be a sessionlog Client or AsyncClient, not {type(client).__name__}")
        aio = client.aio if isinstance(client, Client) else client
        self._client = aio.sync if blocking else aio
        settings: Settings = create or {}
        self._create: Settings = {**settings, "reset": {"mode": "none", **(settings.get("reset") or {})}}
        self._durability = durability
        self._principal = client._core.principal
        with _sharing:
            self._shared = _shared.get(client._bridge) or _shared.setdefault(client._bridge, Shared())
        self.mirrors = self._shared.mirrors

    def key_of(self, ref: str) -> object:
        return self._principal, ref

    def turn(self, ref: str) -> AbstractAsyncContextManager[None]:
        """Writes are safe in any order. In turns, each finds the messages of the one before."""
        if isinstance(self._client, Client) and _is_on_event_loop():
            # The write that it would wait for may need this very loop to finish.
            return nullcontext()
        return self._shared.writes.turn(self.key_of(ref), self._wait)

    async def read(
        self,
        ref: str,
        *,
        types: Sequence[str] | None = None,
        ids: Sequence[str] | None = None,
        after: str | None = None,
        limit: int = PAGE_ITEMS,
        large: bool = True,
    ) -> tuple[EventPage, list[Record]]:
        """One page of whatever the current generation has retained. Its events come as records."""
        try:
            page: EventPage = await _settled(
                self._client.read(
                    ref, type=types, id=ids, after=after, limit=limit, generation="current", raw=True, large_data=large
                )
            )
        except DataLoss as error:
            fault: HistoryFault = "partial" if error.missing else "changed"
            raise HistoryError(ref, fault, "events went while it was being read") from error
        if page.ref != ref:
            raise BadResponse(f"The answer is not about {ref!r}. Does a proxy decode %2F?")
        records = [Record(it.type, it.id, None if it.redacted else it.raw, it.role, it.seq) for it in page.events]
        return replace(page, events=[]), records

    async def append(
        self, ref: str, records: Sequence[Record], generation: int | None, last_seq: int | None
    ) -> AppendReceipt:
        events: list[NewEvent] = [
            {"type": it.type, "id": it.id, "role": it.role, "raw": it.text or ""} for it in records
        ]
        return await _settled(
            self._client.append(
                ref,
                events,
                expected_generation=generation,
                expected_seq=last_seq,
                create=self._create,
                durability=self._durability,
            )
        )

    async def refs(self, prefix: str) -> list[str]:
        """Of every session that starts so. It raises rather than give a list that may lack some."""
        pages = [await self._fresh_list(prefix, None)]
        while pages[-1].has_more:
            pages.append(await self._fresh_list(prefix, pages[-1].next_cursor))
        if len(pages) > 1:
            # A session that was written meanwhile has moved to the front, past the reader.
            pages.append(await self._fresh_list(prefix, None))
        return list(dict.fromkeys(session.ref for page in pages for session in page.sessions))

    async def redact(self, ref: str, seqs: Sequence[int]) -> None:
        for start in range(0, len(seqs), SEQS_PER_REDACTION):
            await _settled(self._client.redact(ref, seqs[start : start + SEQS_PER_REDACTION]))

    async def fork(self, ref: str, to: str, through_seq: int) -> None:
        await _settled(self._client.fork(ref, to, through_seq=through_seq))

    async def erase(self, ref: str) -> None:
        await _settled(self._client.erase(ref, forget=True))

    async def reset(self, ref: str) -> None:
        await _settled(self._client.reset(ref))

    async def sleep(self, seconds: float) -> None:
        await _settled((time.sleep if isinstance(self._client, Client) else asyncio.sleep)(seconds))

    async def _wait(self, future: Future[None]) -> None:
        await _settled(future.result() if isinstance(self._client, Client) else asyncio.wrap_future(future))

    async def _fresh_list(self, prefix: str, after: str | None) -> SessionList:
        for _ in range(STALE_ATTEMPTS):
            page: SessionList = await _settled(
                self._client.list_sessions(prefix=prefix or None, after=after, limit=PAGE_ITEMS)
            )
            if not page.stale:
                return page
        raise Unavailable("The list of sessions lags behind the log")


def finish(work: Awaitable[Result]) -> Result:
    """Runs a coroutine that waits for nothing but a blocking store."""
    try:
        next(work.__await__())
    except StopIteration as end:
        result: Result = end.value
        return result
    raise AssertionError("A blocking call has waited for an event loop")


async def _settled(answer: Result | Awaitable[Result]) -> Result:
    return await answer if isinstance(answer, Awaitable) else answer


def _is_on_event_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
