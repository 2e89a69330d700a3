"""Events and chunks as the bytes that are sent, fixed at the moment of the call."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import cast

from ..errors import InvalidRequest
from ..types import NewEvent
from .callbacks import listed
from .json_text import check_raw, dump, with_member
from .limits import EVENTS_PER_REQUEST, MIB

BATCH_BYTES = MIB


@dataclass(frozen=True, slots=True)
class EncodedEvent:
    fields: bytes
    data: bytes | None

    def __len__(self) -> int:
        return len(self.fields) + len(self.data or b"")

    def __bytes__(self) -> bytes:
        return self.fields if self.data is None else with_member(self.fields, "data", self.data)


def encode_event(event: NewEvent, field: str = "event") -> EncodedEvent:
    if not isinstance(event, Mapping):
        raise InvalidRequest(f"{field} must be a dict")
    fields = dump({name: value for name, value in event.items() if name not in ("data", "raw")}, field)
    if event.get("raw") is not None:
        return EncodedEvent(fields, check_raw(event["raw"], f"{field}.raw"))
    return EncodedEvent(fields, dump(event["data"], f"{field}.data") if "data" in event else None)


async def encode_events(events: NewEvent | Iterable[NewEvent]) -> list[EncodedEvent]:
    several = isinstance(events, Iterable) and not isinstance(events, Mapping)
    batch = await listed(cast(Iterable[NewEvent], events if several else [events]))
    return [encode_event(event, f"events[{index}]") for index, event in enumerate(batch)]


def batch_length(items: Sequence[bytes | EncodedEvent], start: int = 0) -> int:
    """How many from `start` on go in one request. One that is larger than a batch goes alone."""
    batch = items[start : start + EVENTS_PER_REQUEST]
    size = 0
    for count, item in enumerate(batch):
        size += len(item)
        if size > BATCH_BYTES and count > 0:
            return count
    return len(batch)
