"""The client's own thread. All requests run on its event loop, so that renewals go on whatever the caller does."""

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Generic, TypeVar

from ._core.callbacks import Origin, origin
from ._core.tasks import Task, stop_all
from ._core.transport import Transport
from .errors import ClientClosed

T = TypeVar("T")


class Job(Generic[T]):
    """One call's work. `outcome` is set only once the work has cleaned up, also after `cancel`."""

    def __init__(self, loop: asyncio.AbstractEventLoop, work: Callable[[], Awaitable[T]], source: Origin) -> None:
        self.outcome: Future[T] = Future()
        self._loop, self._work, self._source = loop, work, source
        loop.call_soon_threadsafe(self._start)

    def cancel(self) -> None:
        # A loop that has closed has ended all its work.
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(lambda: self._task.cancel())

    def _start(self) -> None:
        self._task = Task(self._run)
        self._task.when_done(self._settle)

    async def _run(self) -> None:
        origin.set(self._source)
        try:
            self.outcome.set_result(await self._work())
        except Exception as error:
            self.outcome.set_exception(error)

    def _settle(self) -> None:
        if not self.outcome.done():
            self.outcome.set_exception(ClientClosed("The client was closed during the call"))


class LoopThread:
    def __init__(self, transport: Transport) -> None:
        transport.open()
        self.pid = os.getpid()
        self.closed = False
        self.ended: Future[None] = Future()
        self.ended.set_running_or_notify_cancel()
        self._loop = asyncio.new_event_loop()
        self._closing = asyncio.Event()
        # Reentrant, because the garbage collector can close an iterator at any point.
        self._lock = threading.RLock()
        self.thread = threading.Thread(target=self._run, args=(transport,), name="sessionlog", daemon=True)
        self.thread.start()

    def submit(self, work: Callable[[], Awaitable[T]], source: Origin) -> Job[T]:
        with self._lock:
            if self.closed:
                raise ClientClosed("The client is closed")
            return Job(self._loop, work, source)

    def close(self) -> None:
        # A child process shares the parent's sockets, and must leave them alone.
        if self.pid != os.getpid():
            return
        with self._lock:
            if not self.closed:
                self.closed = True
                self._loop.call_soon_threadsafe(self._closing.set)

    def _run(self, transport: Transport) -> None:
        try:
            self._loop.run_until_complete(self._serve(transport))
        finally:
            self._loop.close()
            self.ended.set_result(None)

    async def _serve(self, transport: Transport) -> None:
        await self._closing.wait()
        await stop_all()
        await transport.aclose()
        await self._loop.shutdown_asyncgens()
        await self._loop.shutdown_default_executor()
