"""Makes a call that takes several appends look like one: readers get all of its events, or none."""

import secrets
from collections.abc import Iterator, Sequence

from .records import Record, encode

# Ends each append of such a call. Its `id`, which a redaction keeps, is `<call> <part> <parts> <events>`: the events
# just before it are that part of the call.
PART = "sessionlog.part"

# Each leaves room for the event that ends a part. Only an event that is larger by itself then becomes a blob.
PART_EVENTS = 999
PART_BYTES = 6 * 1024 * 1024


def appends_of(records: Sequence[Record]) -> list[list[Record]]:
    batches = list(_batches(records))
    if len(batches) <= 1:
        return batches
    call = secrets.token_hex(8)
    return [
        [*batch, Record(PART, f"{call} {number} {len(batches)} {len(batch)}", encode({}))]
        for number, batch in enumerate(batches, start=1)
    ]


def _batches(records: Sequence[Record]) -> Iterator[list[Record]]:
    batch: list[Record] = []
    total = 0
    for record in records:
        size = len((record.text or "").encode())
        if batch and (len(batch) == PART_EVENTS or total + size > PART_BYTES):
            yield batch
            batch, total = [], 0
        batch.append(record)
        total += size
    if batch:
        yield batch


def whole_calls(records: Sequence[Record]) -> list[Record]:
    """Leaves out the calls that lack a part. The others stand in one piece, where their last part is."""
    whole: list[Record] = []
    begun: dict[str, list[list[Record]]] = {}
    for record in records:
        if record.type != PART:
            whole.append(record)
            continue
        call, _, total, count = (record.id or "").split(" ")
        start = len(whole)
        while start > 0 and whole[start - 1].seq >= record.seq - int(count):
            start -= 1
        parts = begun.setdefault(call, [])
        parts.append(whole[start:])
        del whole[start:]
        if len(parts) == int(total):
            whole.extend(member for part in parts for member in part)
    return whole
