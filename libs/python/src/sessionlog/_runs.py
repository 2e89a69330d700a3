"""What `lease` gives to its block, in both styles, and how a loss reaches that block."""

import asyncio
import sys
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from functools import cached_property
from typing import TypeVar

from typing_extensions import Self, Unpack

from ._bridge import Bridge
from ._core.batch_writer import BatchWriter
from ._core.leased_run import LeasedRun
from ._core.route import Fields
from ._styles import Facade
from ._writers import INTERRUPTIONS, AsyncDraftWriter, AsyncWriter, DraftWriter, Writer
from .api import AppendReceipt, EventsAppendFields, LeaseGrant
from .errors import ClientClosed, SessionlogError
from .types import NewEvent

T = TypeVar("T")


class _Run(Facade[LeasedRun]):
    @property
    def grant(self) -> LeaseGrant:
        """The lease as it was granted: its `epoch`, the session's `last_seq`, and `lease` for other calls."""
        return self._core.keeper.grant

    @property
    def lost(self) -> SessionlogError | None:
        """Why this run can write no more."""
        return self._core.keeper.tenure.error

    @property
    def should_stop(self) -> bool:
        """The lease is lost, or the run was asked to stop. After a stop, `append` works until the grace is over."""
        return self._core.keeper.stop_requested or self.lost is not None

    def check(self) -> None:
        """Raises if the lease is lost. Call it before a side effect."""
        if lost := self.lost:
            raise lost

    def _new_writer(self, fields: Fields) -> BatchWriter:
        self._core.writers.append(writer := BatchWriter(self._core.send, fields))
        return writer

    async def _leave(self, error: BaseException | None) -> None:
        """A failure to flush does not hide the block's own."""
        if error is None:
            if loss := await self._core.finish():
                raise loss
        elif isinstance(error, INTERRUPTIONS):
            await self._core.abandon()
        else:
            with suppress(Exception):
                await self._core.finish()


class Run(_Run):
    """The session's writer, for the length of a `with` block. Leaving the block raises if the lease was lost."""

    @cached_property
    def draft(self) -> DraftWriter:
        return DraftWriter(self._bridge, self._core.draft)

    def append(self, events: NewEvent | Iterable[NewEvent], **fields: Unpack[EventsAppendFields]) -> AppendReceipt:
        """Appends under the lease, after the chunks that were written before."""
        return self._bridge.block(lambda: self._core.append(events, fields))

    def writer(self, **fields: Unpack[EventsAppendFields]) -> Writer:
        """A writer under the lease. It is flushed before the lease is released."""
        return Writer(self._bridge, self._new_writer(fields))

    def wait(self, timeout: float | None = None) -> bool:
        """Waits until `should_stop`, or for `timeout` seconds, and gives `should_stop`."""
        self._bridge.block(lambda: self._core.wait(timeout))
        return self.should_stop

    def __enter__(self) -> Self:
        try:
            self._bridge.block(self._core.start)
        except BaseException:
            self._bridge.block(self._core.abandon)
            raise
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        with suppress(*([ClientClosed] if error else [])):
            self._bridge.leave(lambda: self._leave(error))


class AsyncRun(_Run):
    """The session's writer, for the length of an `async with` block.

    As with `asyncio.timeout`, a loss cancels the block, and comes out of it as the error that says why.
    """

    def __init__(self, bridge: Bridge, core: LeasedRun, cancel_on_loss: bool) -> None:
        super().__init__(bridge, core)
        self._cancel_on_loss = cancel_on_loss
        self._task: asyncio.Task[object] | None = None
        """The block's task, for as long as a loss is to cancel it."""
        self._cancelled: asyncio.Task[object] | None = None
        self._listening = False

    @cached_property
    def draft(self) -> AsyncDraftWriter:
        return AsyncDraftWriter(self._bridge, self._core.draft)

    async def append(
        self, events: NewEvent | Iterable[NewEvent], **fields: Unpack[EventsAppendFields]
    ) -> AppendReceipt:
        """Appends under the lease, after the chunks that were written before."""
        return await self._listen(lambda: self._core.append(events, fields))

    def writer(self, **fields: Unpack[EventsAppendFields]) -> AsyncWriter:
        """A writer under the lease. It is flushed before the lease is released."""
        return AsyncWriter(self._bridge, self._new_writer(fields))

    async def wait(self, timeout: float | None = None) -> bool:
        """Waits until `should_stop`, or for `timeout` seconds, and gives `should_stop`."""
        await self._listen(lambda: self._core.wait(timeout))
        return self.should_stop

    async def __aenter__(self) -> Self:
        loop = asyncio.get_running_loop()
        self._core.on_loss = lambda: loop.is_closed() or loop.call_soon_threadsafe(self._cancel_block)
        try:
            await self._bridge.wait(self._core.start)
        except BaseException:
            await self._bridge.wait(self._core.abandon)
            raise
        if self._cancel_on_loss:
            self._task = asyncio.current_task()
            loop.call_soon(self._cancel_block)
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._task, loss = None, self.lost
        only_by_loss = self._cancelled is not None
        if sys.version_info >= (3, 11) and self._cancelled:
            only_by_loss = self._cancelled.uncancel() == 0
        with suppress(*([ClientClosed] if error else [])):
            await self._bridge.wait(lambda: self._leave(error))
        if loss and only_by_loss and isinstance(error, asyncio.CancelledError):
            raise loss from error

    async def _listen(self, work: Callable[[], Awaitable[T]]) -> T:
        """A block that is in one of these calls learns of the loss from the call, and is not cancelled as well."""
        if asyncio.current_task() is not self._task:
            return await self._bridge.wait(work)
        self._listening = True
        try:
            return await self._bridge.wait(work)
        finally:
            self._listening = False
            if self.lost:
                self._task = None

    def _cancel_block(self) -> None:
        if self._task and self.lost and not self._listening and not self._cancelled:
            self._cancelled = self._task
            self._task.cancel()
