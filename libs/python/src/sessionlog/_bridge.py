"""Carries a call from a thread or a task to the client's thread, and the caller's own functions back."""

import asyncio
import inspect
import os
import queue
import threading
import weakref
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from contextlib import suppress
from typing import Any, TypeVar

import anyio

from ._core.callbacks import Callback, Origin
from ._core.transport import Transport
from ._loop_thread import LoopThread
from .errors import ClientClosed

T = TypeVar("T")

_END: Any = object()
_NOBODY = Origin(lambda _: None, None)


class Bridge:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._restarting = threading.Lock()
        self._start()

    def block(self, work: Callable[[], Awaitable[T]]) -> T:
        inbox: queue.SimpleQueue[Callback | None] = queue.SimpleQueue()
        job = self._running().submit(work, Origin(inbox.put, None))
        try:
            job.outcome.add_done_callback(lambda _: inbox.put(None))
            while callback := inbox.get():
                if callback.outcome.set_running_or_notify_cancel():
                    callback.outcome.set_result(_attempt(callback.function))
        except BaseException:
            job.cancel()
            job.outcome.exception()
            raise
        return job.outcome.result()

    async def wait(self, work: Callable[[], Awaitable[T]]) -> T:
        loop = asyncio.get_running_loop()
        inbox: asyncio.Queue[Callback | None] = asyncio.Queue()

        def post(callback: Callback | None) -> None:
            # Nobody is waiting on a loop that has closed.
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(inbox.put_nowait, callback)

        job = self._running().submit(work, Origin(post, loop))
        job.outcome.add_done_callback(lambda _: post(None))
        try:
            while callback := await inbox.get():
                if callback.outcome.set_running_or_notify_cancel():
                    callback.outcome.set_result(await _attempt_async(callback.function))
        except BaseException as error:
            job.cancel()
            if not isinstance(error, GeneratorExit):
                with anyio.CancelScope(shield=True):
                    while not job.outcome.done():
                        await inbox.get()
            raise
        return job.outcome.result()

    def iterate(self, items: AsyncGenerator[T, None]) -> Generator[T, None, None]:
        try:
            while (item := self.block(lambda: anext(items, _END))) is not _END:
                yield item
        finally:
            self._discard(items)

    async def iterate_async(self, items: AsyncGenerator[T, None]) -> AsyncGenerator[T, None]:
        try:
            while (item := await self.wait(lambda: anext(items, _END))) is not _END:
                yield item
        finally:
            self._discard(items)

    def close(self) -> None:
        thread = self._running()
        thread.close()
        thread.thread.join()

    async def aclose(self) -> None:
        thread = self._running()
        thread.close()
        with anyio.CancelScope(shield=True):
            await asyncio.wrap_future(thread.ended)
        thread.thread.join()

    def _discard(self, items: AsyncGenerator[T, None]) -> None:
        """It does not wait, because the garbage collector may call it on the client's own thread."""
        if self._thread.pid == os.getpid():
            with suppress(ClientClosed):
                self._thread.submit(items.aclose, _NOBODY)

    def _start(self) -> None:
        self._thread = LoopThread(self._transport)
        # At exit the thread just ends with the process, which could not start the threads that closing needs.
        weakref.finalize(self, self._thread.close).atexit = False  # type: ignore[misc, unused-ignore]

    def _running(self) -> LoopThread:
        """Threads do not survive a fork."""
        if self._thread.pid != os.getpid():
            with self._restarting:
                if self._thread.pid != os.getpid():
                    self._start()
        return self._thread


def _attempt(function: Callable[[], object]) -> tuple[object, Exception | None]:
    try:
        result = function()
    except Exception as error:
        return None, error
    # Left unawaited, a handler would seem to have dealt with its change.
    if inspect.isawaitable(result):
        if inspect.iscoroutine(result):
            result.close()
        raise TypeError("Client cannot await an async function or iterator: use AsyncClient")
    return result, None


async def _attempt_async(function: Callable[[], object]) -> tuple[object, Exception | None]:
    try:
        result = function()
        return await result if inspect.isawaitable(result) else result, None
    except Exception as error:
        return None, error
