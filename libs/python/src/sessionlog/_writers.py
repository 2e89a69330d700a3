"""The writers of events and of drafts, in both styles."""

import asyncio
from contextlib import suppress

from typing_extensions import Self

from ._core import draft_writer
from ._core.batch_writer import BatchWriter
from ._styles import Facade, awaited, blocking
from .errors import ClientClosed
from .types import NewEvent

INTERRUPTIONS = (asyncio.CancelledError, KeyboardInterrupt)
"""These leave a block without waiting to flush. `sys.exit` and the closing of a generator do flush."""


async def _leave(writer: BatchWriter, error: BaseException | None) -> None:
    """A failure to flush does not hide the block's own."""
    try:
        if error is None:
            await writer.flush()
        elif not isinstance(error, INTERRUPTIONS):
            with suppress(Exception):
                await writer.flush()
    finally:
        await writer.close()


class _Writer(Facade[BatchWriter]):
    @property
    def pending(self) -> list[NewEvent]:
        """Events not yet acknowledged. After `Unavailable`, the first batch of them may have been stored."""
        return list(self._core.pending)


class Writer(_Writer):
    """Batches small events, and stores them in order. Leaving its `with` block flushes it."""

    write = blocking(BatchWriter.write)
    flush = blocking(BatchWriter.flush)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        with suppress(*([ClientClosed] if error else [])):
            self._bridge.leave(lambda: _leave(self._core, error))


class AsyncWriter(_Writer):
    """Batches small events, and stores them in order. Leaving its `async with` block flushes it."""

    write = awaited(BatchWriter.write)
    flush = awaited(BatchWriter.flush)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        with suppress(*([ClientClosed] if error else [])):
            await self._bridge.wait(lambda: _leave(self._core, error))


class _DraftWriter(Facade[draft_writer.DraftWriter]):
    @property
    def error(self) -> Exception | None:
        """Why the draft was given up. Chunks that are written after that are dropped."""
        return self._core.error


class DraftWriter(_DraftWriter):
    """For output that is still being produced. Readers see it live, and it is never stored."""

    write = blocking(draft_writer.DraftWriter.write)
    write_raw = blocking(draft_writer.DraftWriter.write_raw)
    flush = blocking(draft_writer.DraftWriter.flush)


class AsyncDraftWriter(_DraftWriter):
    """For output that is still being produced. Readers see it live, and it is never stored."""

    write = awaited(draft_writer.DraftWriter.write)
    write_raw = awaited(draft_writer.DraftWriter.write_raw)
    flush = awaited(draft_writer.DraftWriter.flush)
