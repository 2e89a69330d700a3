"""Moves the data of a batch that is too large into blobs, and brings it back for readers."""

from collections.abc import Sequence
from dataclasses import replace

from ..api import Event
from ..errors import BadResponse, DataLoss, NotFound, TooLarge
from .blobs import read_blob, upload_blob
from .caller import Caller
from .encoding import EncodedEvent
from .json_text import dump, parse, with_member
from .limits import DATA_BLOB_BYTES, EVENTS_PER_REQUEST, MIB, REQUEST_BYTES

INLINE_BYTES = REQUEST_BYTES - MIB // 2
"""Leaves room for a request's other fields."""
PAGE_BYTES = 64 * MIB
"""With this much large data, a page ends early."""


class Overtaken(Exception):
    """The event was redacted or removed after it had been read. Reading it again says which."""


async def move_out(
    caller: Caller, ref: str, events: Sequence[EncodedEvent], principal: str | None
) -> list[EncodedEvent]:
    """The largest first, and no more than it takes. The same events give the same batch, so a retry is `replayed`."""
    if len(events) > EVENTS_PER_REQUEST:
        raise TooLarge(f"events may have {EVENTS_PER_REQUEST} items.", {"limit": EVENTS_PER_REQUEST})
    batch = list(events)
    for index, event in sorted(enumerate(events), key=lambda each: -len(each[1])):
        if sum(map(len, batch)) <= INLINE_BYTES:
            break
        # What makes it large is not its data, and the server says what is wrong with that.
        if event.data is None or len(event.data) < len(event.fields):
            continue
        if len(event.data) > DATA_BLOB_BYTES:
            raise TooLarge(f"The data of events[{index}] may have {DATA_BLOB_BYTES} bytes.", {"limit": DATA_BLOB_BYTES})
        blob = await upload_blob(caller, ref, event.data, content_type="application/json", principal=principal)
        batch[index] = EncodedEvent(with_member(event.fields, "data_blob", dump(blob.id, "data_blob")), None)
    return batch


async def bring_back(caller: Caller, ref: str, event: Event, principal: str | None, raw: bool) -> tuple[Event, int]:
    """The event with its data in place of its `data_blob`, and the bytes that this took."""
    if event.data_blob is None:
        return event, 0
    try:
        content = await read_blob(caller, ref, event.data_blob, principal=principal)
    except NotFound as error:
        raise Overtaken from error
    except DataLoss as error:
        place = {"missing": {"from_seq": event.seq, "to_seq": event.seq}, "resume_cursor": event.cursor}
        raise DataLoss(error.detail, {**error.problem, **place}) from error
    try:
        text = content.decode()
        return replace(event, data=parse(text), data_blob=None, raw=text.strip() if raw else None), len(content)
    except (ValueError, RecursionError) as error:
        raise BadResponse(f"The data of event {event.seq} is not JSON") from error


async def fill(caller: Caller, ref: str, events: list[Event], principal: str | None, raw: bool) -> list[Event]:
    """As many of a page's events as can have their data. A loss is raised only once the reader has all before it."""
    filled: list[Event] = []
    total = 0
    for event in events:
        if event.data_blob is not None and total >= PAGE_BYTES:
            break
        try:
            whole, size = await bring_back(caller, ref, event, principal, raw)
        except DataLoss:
            if filled:
                break
            raise
        filled.append(whole)
        total += size
    return filled
