"""The writers of events and of drafts, in both styles."""

from contextlib import suppress

from typing_extensions import Self

from ._core import draft_writer
from ._core.batch_writer import BatchWriter
from ._styles import Facade, awaited, blocking
from .types import NewEvent


async def _leave(writer: BatchWriter, error: BaseException | None) -> None:
    """A cancellation or Ctrl-C does not wait for the server, and a failure to flush does not hide the block's own."""
    try:
        if error is None:
            await writer.flush()
        elif isinstance(error, Exception):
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
        self._bridge.block(lambda: _leave(self._core, error))


class AsyncWriter(_Writer):
    """Batches small events, and stores them in order. Leaving its `async with` block flushes it."""

    write = awaited(BatchWriter.write)
    flush = awaited(BatchWriter.flush)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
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
