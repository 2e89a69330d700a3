"""Runs the writes to each session one at a time, in the order of the calls, from whichever threads and event loops."""

import threading
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import Future
from contextlib import asynccontextmanager

from ... import Unavailable


class WriteQueue:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        # The first of each line is writing. A future resolves when it is its caller's turn.
        self._lines: dict[object, deque[Future[None]]] = {}

    @asynccontextmanager
    async def turn(self, key: object, wait: Callable[[Future[None]], Awaitable[None]]) -> AsyncIterator[None]:
        """Those that are waiting when one meets an outage fail with it. If each sat out its own retries, the last
        would seem to hang."""
        mine: Future[None] = Future()
        # Nobody can cancel it now. A caller that is cancelled leaves the line instead.
        mine.set_running_or_notify_cancel()
        with self._lock:
            line = self._lines.setdefault(key, deque())
            line.append(mine)
            is_first = len(line) == 1
        outage = None
        try:
            if not is_first:
                await wait(mine)
            yield
        except Unavailable as error:
            outage = error
            raise
        finally:
            self._leave(key, line, mine, outage)

    def _leave(self, key: object, line: deque[Future[None]], mine: Future[None], outage: Unavailable | None) -> None:
        with self._lock:
            if mine not in line:
                return
            was_first = line[0] is mine
            line.remove(mine)
            while outage and line:
                line.popleft().set_exception(outage)
            if not line:
                del self._lines[key]
            elif was_first:
                line[0].set_result(None)
