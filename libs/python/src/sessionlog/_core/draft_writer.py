import asyncio

import anyio

from ..errors import DraftGap, SessionlogError, TooLarge
from .encoding import batch_length
from .json_text import check_raw, dump
from .lease_keeper import LeaseKeeper
from .limits import DRAFT_BYTES, EVENTS_PER_REQUEST, MIB
from .tasks import Task, stop

DELAY_SECONDS = 0.01
"""How long a chunk may wait for company."""
FULL_CHUNKS, FULL_BYTES = 4 * EVENTS_PER_REQUEST, MIB
"""`write` waits while this much is unsent."""
STALL_SECONDS = 2
"""Nobody waits for a request that has taken this long, so a draft in trouble slows its run only once."""
RETRY_SECONDS = 1


class DraftWriter:
    """Streams a run's chunks in order, one request at a time. It keeps them all, in case the broker loses them.

    A draft must never cost the finished message, so a failure to send is not raised: it is left in `error`.
    """

    def __init__(self, keeper: LeaseKeeper) -> None:
        self._keeper = keeper
        self.error: Exception | None = None
        self._chunks: list[bytes] = []
        self._bytes = self._sent_bytes = self._sent = 0
        self._stalled = False
        self._sender: Task | None = None

    async def write(self, chunk: object) -> None:
        """Returns at once, unless the server is behind. It raises only for a lost lease, and for what is not JSON."""
        await self._add(dump(chunk, "A chunk"))

    async def write_raw(self, text: str) -> None:
        """`write`, for JSON text that is kept exactly as written."""
        await self._add(check_raw(text, "A raw chunk"))

    async def flush(self) -> bool:
        """Waits for all that was written before the call. False if the draft has failed or stalled."""
        return await self.catch_up(unless_stopping=False)

    async def catch_up(self, *, unless_stopping: bool) -> bool:
        written, keeper = len(self._chunks), self._keeper
        await keeper.progress.until(
            lambda: self._sent >= written or self._stalled or (unless_stopping and keeper.stop_requested)
        )
        return self.error is None and self._sent >= written

    async def close(self) -> None:
        if self._sender:
            await stop(self._sender)
        self._report(stalled=True)

    async def _add(self, text: bytes) -> None:
        if lost := self._keeper.tenure.error:
            raise lost
        self._bytes += len(text)
        if self._bytes > DRAFT_BYTES:
            self._give_up(TooLarge(f"A draft may have {DRAFT_BYTES} bytes.", {"limit": DRAFT_BYTES}))
        if self.error:
            return
        self._chunks.append(text)
        if not self._sender or self._sender.done:
            self._sender = Task(self._drain)
        await self._keeper.progress.until(lambda: self._has_room() or self._stalled)

    def _has_room(self) -> bool:
        return len(self._chunks) - self._sent < FULL_CHUNKS and self._bytes - self._sent_bytes < FULL_BYTES

    async def _drain(self) -> None:
        await anyio.sleep(DELAY_SECONDS)
        try:
            while self._sent < len(self._chunks):
                await self._send_next()
        except Exception as error:
            self._give_up(error)

    async def _send_next(self) -> None:
        batch = self._chunks[self._sent : self._sent + batch_length(self._chunks, self._sent)]
        watchdog = asyncio.get_running_loop().call_later(STALL_SECONDS, lambda: self._report(stalled=True))
        try:
            await self._keeper.send_chunks(self._sent, batch)
        except SessionlogError as error:
            if isinstance(error, DraftGap) and error.next_index < self._sent:
                self._sent, self._sent_bytes = error.next_index, sum(map(len, self._chunks[: error.next_index]))
            elif error.retryable:
                self._report(stalled=True)
                await anyio.sleep(RETRY_SECONDS)
            else:
                raise
        else:
            self._sent += len(batch)
            self._sent_bytes += sum(map(len, batch))
            self._report(stalled=False)
        finally:
            watchdog.cancel()

    def _give_up(self, error: Exception) -> None:
        self.error = self.error or error
        self._chunks = []
        self._report(stalled=True)

    def _report(self, *, stalled: bool) -> None:
        self._stalled = stalled or self.error is not None
        self._keeper.progress.notify()
