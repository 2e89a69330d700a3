"""Writes that happen whole, or raise."""

import random
import re
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from ... import EventPage, NotFound, SeqConflict
from .history_error import HistoryError
from .parts import appends_of
from .records import Record
from .store import Store

Result = TypeVar("Result")

CONFLICT_ATTEMPTS = 20
CONFLICT_PAUSE_SECONDS = 0.01
# A proxy that decodes `%2F` resolves these, and the request reaches another session.
DOT_SEGMENT = re.compile(r"(^|/)\.\.?(/|$)")


class Overtaken(HistoryError):
    """The session is not the one that a write was made for."""


async def append_whole(
    store: Store, ref: str, records: Sequence[Record], seen: EventPage | None = None, last_seq: int | None = None
) -> None:
    """Stores any number of events so that a mirror has all or none. They may build on what was `seen`."""
    session_id, generation = (seen.session_id, seen.generation) if seen else (None, None)
    for part in appends_of(records):
        receipt = await store.append(ref, part, generation, last_seq)
        # A session that is forgotten and written again has the same generation, but not the same id.
        if session_id not in (None, receipt.session_id):
            raise Overtaken(ref, "changed", "it was reset or deleted while it was being written")
        session_id = receipt.session_id
        last_seq = None if last_seq is None else receipt.last_seq


async def retry_on_conflict(store: Store, read_and_append: Callable[[], Awaitable[Result]]) -> Result:
    """Repeats a read and its conditional append for as long as another writer gets in between them."""
    for attempt in range(1, CONFLICT_ATTEMPTS):
        try:
            return await read_and_append()
        except (SeqConflict, Overtaken):
            await store.sleep(random.uniform(0, attempt * CONFLICT_PAUSE_SECONDS))
    return await read_and_append()


async def erase(store: Store, ref: str) -> None:
    """Forgets the session too, so that it leaves the quota and its ref starts afresh, with the adapter's settings."""
    await _remove(store, ref, store.erase)


async def reset(store: Store, ref: str) -> None:
    """Starts a new generation, if there is such a session."""
    await _remove(store, ref, store.reset)


async def _remove(store: Store, ref: str, request: Callable[[str], Awaitable[None]]) -> None:
    if DOT_SEGMENT.search(ref):
        await store.read(ref, limit=1, large=False)
    try:
        await request(ref)
    except NotFound:
        # That may be about a path that a proxy has rewritten, so it counts only if a read finds nothing either.
        _, records = await store.read(ref, limit=1, large=False)
        if records:
            raise
    store.mirrors.drop(store.key_of(ref))
