"""A session's items as events."""

from collections.abc import Mapping, Sequence
from typing import Any

from .._shared.records import Record, decode, encode
from ._redacted_items import Slot, mend

MESSAGE = "message"
ITEM = "item"
# Removes the item whose `seq` is its id.
TOMBSTONE = "openai.tombstone"


def record_of(item: Mapping[str, Any]) -> Record:
    # `payload` is one of the places where previews, search and the dashboard look.
    text = encode({"payload": item})
    # A redaction keeps `role` and `id`, which then say what kind of item is missing.
    if "role" in item:
        return Record(MESSAGE, None, text, item["role"])
    return Record(ITEM, item.get("type"), text)


def tombstone_of(record: Record) -> Record:
    return Record(TOMBSTONE, str(record.seq), encode({}))


def live_slots(ref: str, records: Sequence[Record]) -> list[Slot]:
    """The items that no tombstone has removed, as the framework gets them."""
    removed = set()
    for record in records:
        if record.type == TOMBSTONE:
            removed.add(record.id)
            if not record.redacted:
                decode(ref, record)
    slots = [
        Slot(record, None if record.redacted else decode(ref, record)["payload"])
        for record in records
        if record.type in (MESSAGE, ITEM) and str(record.seq) not in removed
    ]
    if any(slot.record.redacted for slot in slots):
        mend(slots)
    return slots
