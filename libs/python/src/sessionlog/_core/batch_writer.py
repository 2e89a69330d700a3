from collections.abc import Awaitable, Callable, Sequence

import anyio

from ..api import AppendReceipt
from ..errors import ClientClosed, InvalidRequest
from ..types import NewEvent
from .encoding import EncodedEvent, batch_length, encode_event
from .limits import MIB
from .route import Fields
from .tasks import Progress, Task, stop

SendBatch = Callable[[Sequence[EncodedEvent], Fields], Awaitable[AppendReceipt]]

DELAY_SECONDS = 0.01
"""How long an event may wait for company."""
FULL_BYTES = 64 * MIB


class BatchWriter:
    """After a failure it sends nothing more, since that would leave a hole."""

    def __init__(self, send: SendBatch, fields: Fields) -> None:
        if fields.get("idempotency_key") is not None:
            raise InvalidRequest("A writer makes an idempotency_key for each batch, and takes none")
        self._send, self._fields = send, dict(fields)
        self.pending: list[NewEvent] = []
        self._encoded: list[EncodedEvent] = []
        self._bytes = self._stored = 0
        self._last: AppendReceipt | None = None
        self._failure: Exception | None = None
        self._progress = Progress()
        self._sender: Task | None = None

    async def write(self, event: NewEvent) -> None:
        """Returns at once, unless 64 MiB are waiting. It raises the failure of an earlier batch."""
        await self._progress.until(lambda: self._bytes <= FULL_BYTES or self._failure)
        if self._failure:
            raise self._failure
        self._encoded.append(encode_event(event))
        self.pending.append(event)
        self._bytes += len(self._encoded[-1])
        if not self._sender or self._sender.done:
            self._sender = Task(self._drain)

    async def flush(self) -> AppendReceipt | None:
        """Waits until all that was written before the call is stored, and gives the answer to the latest batch."""
        written = self._stored + len(self.pending)
        await self._progress.until(lambda: self._stored >= written or self._failure)
        if self._failure and self._stored < written:
            raise self._failure
        return self._last

    async def close(self, reason: Exception | None = None) -> None:
        if self._sender:
            await stop(self._sender)
        self._failure = self._failure or reason or ClientClosed("The writer is closed")
        self._progress.notify()

    async def _drain(self) -> None:
        await anyio.sleep(DELAY_SECONDS)
        while self.pending and not self._failure:
            try:
                await self._send_next()
            except Exception as error:
                self._failure = error
            self._progress.notify()

    async def _send_next(self) -> None:
        count = batch_length(self._encoded)
        self._last = await self._send(self._encoded[:count], self._fields)
        if self._fields.get("expected_seq") is not None:
            self._fields["expected_seq"] = self._last.last_seq
        self._bytes -= sum(map(len, self._encoded[:count]))
        self._stored += count
        del self.pending[:count], self._encoded[:count]
