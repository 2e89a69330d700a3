"""Carries a call from a thread or a task to the client's thread, and the caller's own functions back."""

import asyncio
import inspect
import os
import queue
import sys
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
        if not self._can_block():
            raise RuntimeError("A blocking call cannot be made on the client's own thread, or once Python is exiting")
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

    def leave(self, work: Callable[[], Awaitable[object]]) -> None:
        """Ends a `with` block. One inside a generator may be ended by the garbage collector, at any point."""
        if self._can_block():
            self.block(work)
        else:
            self._send_off(work)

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
            self._send_off(items.aclose)

    async def iterate_async(self, items: AsyncGenerator[T, None]) -> AsyncGenerator[T, None]:
        try:
            while (item := await self.wait(lambda: anext(items, _END))) is not _END:
                yield item
        finally:
            self._send_off(items.aclose)

    def close(self) -> None:
        thread = self._running()
        thread.close()
        if self._can_block():
            thread.thread.join()

    async def aclose(self) -> None:
        thread = self._running()
        thread.close()
        with anyio.CancelScope(shield=True):
            await asyncio.wrap_future(thread.ended)
        thread.thread.join()

    def _can_block(self) -> bool:
        """The client's thread cannot wait for itself, and runs no more once Python is exiting."""
        return not sys.is_finalizing() and threading.current_thread() is not self._thread.thread

    def _send_off(self, work: Callable[[], Awaitable[object]]) -> None:
        """It does not wait, because the garbage collector may call it on the client's own thread."""
        if self._thread.pid == os.getpid():
            with suppress(ClientClosed):
                self._thread.submit(work, _NOBODY)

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
