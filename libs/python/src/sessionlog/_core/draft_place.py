from contextlib import suppress

from ..api import Draft
from ..errors import NotFound
from ..types import DraftFrame, Frame, LeaseFrame
from .caller import Caller
from .sessions import read_draft


class DraftPlace:
    """How far a reader has come in a draft. It outlasts connections, each of which begins the open draft anew."""

    def __init__(self, caller: Caller, ref: str, principal: str | None, raw: bool) -> None:
        self._caller, self._ref, self._principal, self._raw = caller, ref, principal, raw
        self._epoch: int | None = None
        """The lease whose end the reader has not heard of."""
        self._next_index = 0
        self._was_away = False

    def reconnect(self) -> None:
        self._was_away = self._epoch is not None

    async def go_on_with(self, frame: Frame) -> list[Frame]:
        """The frame without the chunks that the reader has had, after those that it was away for."""
        if isinstance(frame, DraftFrame):
            return self._new_part_of(frame)
        if not isinstance(frame, LeaseFrame):
            return [frame]
        epoch = frame.lease.epoch if frame.lease else None
        rest = await self._rest_of_ended_draft() if self._was_away and epoch != self._epoch else []
        missed = [part for page in rest for part in self._new_part_of(page)]
        self._was_away = False
        self._move_to(epoch)
        return [*missed, frame]

    async def _rest_of_ended_draft(self) -> list[Draft]:
        pages: list[Draft] = []
        with suppress(NotFound):
            while not pages or pages[-1].has_more:
                start = pages[-1].first_index + len(pages[-1].chunks) if pages else self._next_index
                page = await read_draft(
                    self._caller,
                    self._ref,
                    raw=self._raw,
                    principal=self._principal,
                    epoch=self._epoch,
                    from_index=start,
                )
                pages.append(page)
        return pages

    def _new_part_of(self, part: Draft | DraftFrame) -> list[Frame]:
        self._move_to(part.epoch)
        seen = max(0, self._next_index - part.first_index)
        if seen >= len(part.chunks):
            return []
        self._next_index = part.first_index + len(part.chunks)
        raw = part.raw and part.raw[seen:]
        return [DraftFrame(epoch=part.epoch, first_index=part.first_index + seen, chunks=part.chunks[seen:], raw=raw)]

    def _move_to(self, epoch: int | None) -> None:
        if epoch != self._epoch:
            self._epoch, self._next_index = epoch, 0
