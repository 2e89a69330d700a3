"""Reads a session through its mirror, which each read brings up to date."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import TypeVar

from ... import EventPage, PermissionDenied
from .history_error import HistoryError
from .mirror import Mirror
from .parts import PART
from .records import Record
from .store import Store

Result = TypeVar("Result")

READ_ATTEMPTS = 5
RECORD_OVERHEAD_CHARS = 500
# Keeps a query string well inside the 8 KiB that proxies commonly allow.
IDS_PER_QUERY = 100


class RedactedMeanwhile(HistoryError):
    """What was read before a redaction may hold the bytes that it removed."""


async def whole_mirror(store: Store, ref: str, types: Sequence[str] = ()) -> Mirror:
    mirror = await retained_mirror(store, ref, types)
    assert_whole(mirror.page)
    return mirror


async def retained_mirror(store: Store, ref: str, types: Sequence[str] = ()) -> Mirror:
    """Downloads only what follows the cached copy. The server is always asked, so nothing that is gone is served."""
    key = store.key_of(ref)
    cached = store.mirrors.get(key)
    wanted = (*types, PART) if types else None
    mirror = None
    if cached and cached.types == wanted:
        # Its history may be gone, or another principal's than the one whose token the client has now.
        with suppress(HistoryError, PermissionDenied):
            mirror = await _download(store, ref, wanted, cached)
    if mirror is None:
        store.mirrors.drop(key)
        mirror = await retry_on_redaction(lambda: _download(store, ref, wanted, None))
    if mirror.page.next_cursor is not None:
        size = sum(len(record.text or "") + RECORD_OVERHEAD_CHARS for record in mirror.stored)
        store.mirrors.put(key, mirror, size + RECORD_OVERHEAD_CHARS)
    return mirror


async def fetch_beside(
    store: Store, mirror: Mirror, kind: str, ids: Sequence[str], *, large_data: bool = True
) -> list[Record]:
    """Events that the mirror leaves out, from the session as the mirror shows it."""
    found = []
    for start in range(0, len(ids), IDS_PER_QUERY):
        group, after = ids[start : start + IDS_PER_QUERY], None
        while True:
            page, records = await store.read(mirror.page.ref, types=[kind], ids=group, after=after, large=large_data)
            _assert_same(mirror.page, page)
            found += records
            after = page.next_cursor
            if not page.has_more:
                break
    return found


async def assert_current(store: Store, mirror: Mirror) -> None:
    """Raises if the session has lost anything that the mirror has."""
    page, _ = await store.read(mirror.page.ref, after=mirror.page.next_cursor, limit=1, large=False)
    _assert_same(mirror.page, page)
    assert_whole(page)


async def retry_on_redaction(read: Callable[[], Awaitable[Result]]) -> Result:
    for _ in range(READ_ATTEMPTS - 1):
        with suppress(RedactedMeanwhile):
            return await read()
    return await read()


def assert_whole(page: EventPage) -> None:
    """Raises unless the current generation, which `page` was read from, is all of the conversation."""
    if page.availability == "unknown" and page.reason == "session_not_found":
        return
    if page.availability == "partial" or page.availability == "aged_out":
        gone = page.missing
        what = f"events {gone.from_seq} to {gone.to_seq} are gone" if gone else "its start is missing"
        raise HistoryError(page.ref, page.availability, f"{what} ({page.reason})")
    if page.availability != "retained":
        raise HistoryError(page.ref, "unreadable", f"its availability is {page.availability} ({page.reason})")
    if page.last_reset not in (None, "manual", "erased"):
        raise HistoryError(page.ref, "timed_reset", f"a timed reset ({page.last_reset}) archived its start")


async def _download(store: Store, ref: str, types: Sequence[str] | None, mirror: Mirror | None) -> Mirror:
    stored = list(mirror.stored) if mirror else []
    before = mirror.page if mirror else None
    while True:
        page, records = await store.read(ref, types=types, after=before.next_cursor if before else None)
        if before:
            _assert_same(before, page)
        stored += records
        before = page
        if not page.has_more:
            gone = _gone_through(page)
            return Mirror(tuple(record for record in stored if record.seq > gone), page, types)


def _assert_same(before: EventPage, page: EventPage) -> None:
    # A hold or a longer retention window brings back events that lie before the cursor.
    if page.session_id != before.session_id or _gone_through(page) < _gone_through(before):
        raise HistoryError(page.ref, "changed", "it was reset or deleted, or regained events, while it was being read")
    if page.redactions != before.redactions:
        raise RedactedMeanwhile(page.ref, "changed", "events were redacted while it was being read")


def _gone_through(page: EventPage) -> int:
    return page.missing.to_seq if page.missing else 0
