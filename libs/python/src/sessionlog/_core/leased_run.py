from collections.abc import Callable, Iterable, Sequence
from uuid import uuid4

import anyio

from ..api import AppendReceipt
from ..errors import LeaseExpired, SessionlogError
from ..types import LeaseOptions, NewEvent
from .batch_writer import BatchWriter
from .caller import Caller
from .draft_writer import DraftWriter
from .encoding import EncodedEvent, encode_events
from .lease_keeper import LeaseKeeper
from .route import Fields
from .tasks import Task, stop
from .tenure import RELEASE_TIMEOUT_SECONDS


class LeasedRun:
    """A lease with its draft and its writers. One task holds it, so that closing the client releases it too."""

    def __init__(self, caller: Caller, ref: str, options: LeaseOptions) -> None:
        # Not the host's name, since the session's readers see it.
        holder = options.get("holder") or f"python-{uuid4().hex[:12]}"
        self.keeper = LeaseKeeper(caller, ref, {**options, "holder": holder})
        self.draft = DraftWriter(self.keeper)
        self.writers: list[BatchWriter] = []
        self.on_loss: Callable[[], object] = lambda: None
        self._holder: Task | None = None
        self._acquired = False
        self._refusal: Exception | None = None

    async def start(self) -> None:
        if self._holder:
            raise RuntimeError("A run has one `with` block: call `lease` again")
        self._holder = Task(self._hold)
        await self.keeper.progress.until(lambda: self._acquired or self._refusal)
        if self._refusal:
            raise self._refusal

    async def append(self, events: NewEvent | Iterable[NewEvent], fields: Fields) -> AppendReceipt:
        return await self.send(await encode_events(events), fields)

    async def send(self, events: Sequence[EncodedEvent], fields: Fields) -> AppendReceipt:
        # A stop ends the wait, because its grace is for the message.
        await self.draft.catch_up(unless_stopping=True)
        return await self.keeper.send(events, fields)

    async def wait(self, timeout: float | None) -> None:
        with anyio.move_on_after(timeout):
            await self.keeper.progress.until(lambda: self.keeper.stop_requested or self.keeper.tenure.error)

    async def finish(self) -> SessionlogError | None:
        """Flushes and releases. It raises a writer's failure, and gives the loss, if the lease was lost before."""
        loss = self.keeper.tenure.error
        failures: list[Exception] = []
        try:
            await self.draft.flush()
            for writer in self.writers:
                try:
                    await writer.flush()
                except Exception as error:
                    failures.append(error)
        finally:
            await self.abandon()
        if failures:
            raise failures[0]
        return loss

    async def abandon(self) -> None:
        if self._holder:
            await stop(self._holder)

    async def _hold(self) -> None:
        acquiring = Task(self._acquire)
        try:
            await self.keeper.progress.until(lambda: self.keeper.tenure.error)
        finally:
            # A request that has left may be granted, and nobody else could write until that lease ran out.
            with anyio.move_on_after(RELEASE_TIMEOUT_SECONDS, shield=True):
                await acquiring.wait()
            await stop(acquiring)
            self.keeper.tenure.end(LeaseExpired("The lease has been released"))
            self.on_loss()
            await self.draft.close()
            for writer in self.writers:
                await writer.close(self.keeper.tenure.error)
            if self._acquired:
                await self.keeper.release()

    async def _acquire(self) -> None:
        try:
            await self.keeper.acquire()
            self._acquired = True
        except Exception as error:
            self._refusal = error
        self.keeper.progress.notify()
