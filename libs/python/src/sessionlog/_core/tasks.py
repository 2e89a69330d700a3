"""Background tasks. They are cancelled through anyio's scopes, the only kind that httpx shields its clean-up from."""

import asyncio
import threading
from collections.abc import Awaitable, Callable

import anyio


class _Running(threading.local):
    def __init__(self) -> None:
        self.tasks: set[Task] = set()


_running = _Running()


class Task:
    """Its work deals with its own failures."""

    def __init__(self, work: Callable[[], Awaitable[object]]) -> None:
        self._scope: anyio.CancelScope | None = None
        self._cancelled = False
        self._task = asyncio.create_task(self._run(work))
        _running.tasks.add(self)
        self.when_done(lambda: _running.tasks.discard(self))

    @property
    def done(self) -> bool:
        return self._task.done()

    def when_done(self, listener: Callable[[], object]) -> None:
        self._task.add_done_callback(lambda _: listener())

    def cancel(self) -> None:
        self._cancelled = True
        if self._scope:
            self._scope.cancel()

    async def wait(self) -> None:
        await asyncio.wait([self._task])

    async def _run(self, work: Callable[[], Awaitable[object]]) -> None:
        with anyio.CancelScope() as self._scope:
            if self._cancelled:
                self._scope.cancel()
            await work()


async def stop(*tasks: Task) -> None:
    """Cancels them, and waits until they have cleaned up."""
    for task in tasks:
        task.cancel()
    with anyio.CancelScope(shield=True):
        for task in tasks:
            await task.wait()


async def stop_all() -> None:
    while _running.tasks:
        await stop(*_running.tasks)


class Progress:
    """Lets tasks wait for a condition on state that others change."""

    def __init__(self) -> None:
        self._changed = asyncio.Event()

    def notify(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            await self._changed.wait()
