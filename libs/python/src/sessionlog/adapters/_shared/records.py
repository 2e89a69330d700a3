"""Events as the adapters write and keep them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .history_error import HistoryError

# The TypeScript adapters count their formats in plain numbers, so that neither takes the other's records for its own.
FORMAT = "python/1"

# What a model reads in place of a redacted message or tool result.
PLACEHOLDER = "[redacted]"


@dataclass(eq=False, slots=True)
class Record:
    """One event. It holds its data as text, so that no caller can change what the next one gets."""

    type: str
    id: str | None
    # None once it is redacted. The other fields stay.
    text: str | None
    role: str | None = None
    # 0 until it is stored.
    seq: int = 0
    # What its adapter has worked out from `text`. It lasts as long as the record is cached.
    memo: Any = None

    @property
    def redacted(self) -> bool:
        return self.text is None


def encode(fields: Mapping[str, object]) -> str:
    text = json.dumps({"format": FORMAT, **fields}, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    # Only lone surrogates are replaced, and by the very escape that JSON has for them.
    return text.encode(errors="backslashreplace").decode()


def decode(ref: str, record: Record) -> dict[str, Any]:
    if record.text is None:
        raise HistoryError(ref, "redacted", f"it needs event {record.seq}, which is redacted")
    fields = json.loads(record.text)
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise unreadable(ref, record)
    return fields


def unreadable(ref: str, record: Record) -> HistoryError:
    detail = f"event {record.seq} is not in the format {FORMAT}. Did a TypeScript adapter or a later version write it?"
    return HistoryError(ref, "unreadable", detail)
