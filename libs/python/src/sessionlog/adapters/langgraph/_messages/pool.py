"""All messages of a thread, of every channel, branch and subgraph."""

from collections.abc import Sequence
from typing import NamedTuple

from langgraph.checkpoint.serde.base import SerializerProtocol

from ..._shared.history_error import HistoryError
from ..._shared.records import Record, decode, encode
from .._events import MESSAGE, VARIANT, new_key
from .._packing import allows_plain_text, is_json, pack, unpack
from .forms import Form, Print
from .lists import Lists


class Entry(NamedTuple):
    """One form of one message."""

    key: str
    record: Record
    # The event that has the text. It is `record` for the form in which the message first came.
    origin: Record

    @property
    def redacted(self) -> bool:
        return self.record.redacted or self.origin.redacted


class Pool:
    def __init__(self, ref: str, serde: SerializerProtocol, records: Sequence[Record]) -> None:
        self.ref = ref
        self.serde = serde
        self.lists = Lists(ref, records)
        # Oldest first.
        self.entries: dict[str, Entry] = {}
        for record in records:
            if record.type == MESSAGE and record.id:
                self.entries[record.id] = Entry(record.id, record, record)
            elif record.type == VARIANT:
                key, _, origin = (record.id or "").partition(" ")
                if origin in self.entries:
                    self.entries[key] = Entry(key, record, self.entries[origin].origin)

    def entry(self, key: str) -> Entry:
        if key not in self.entries:
            raise HistoryError(self.ref, "partial", f"it needs the message {key}, which is gone")
        return self.entries[key]

    def form(self, entry: Entry) -> Form:
        """New objects each time, since a graph may change them."""
        fields = decode(self.ref, entry.origin)
        body = fields.get("message", {}) | (unpack(self.serde, fields["packed"]) if "packed" in fields else {})
        shell = (fields if entry.record is entry.origin else decode(self.ref, entry.record))["shell"]
        return Form(entry.origin.role or "user", body, unpack(self.serde, shell))

    def print(self, entry: Entry) -> Print | None:
        """None for what cannot be read, as under a key that was retired. It is stored anew if it is still in use."""
        if entry.redacted:
            return None
        # Kept, so that a turn does not decrypt the whole conversation for each of its steps.
        memo: tuple[SerializerProtocol, Print | None] | None = entry.record.memo
        if memo is None or memo[0] is not self.serde:
            try:
                memo = (self.serde, self.form(entry).print())
            except Exception:
                memo = (self.serde, None)
            entry.record.memo = memo
        return memo[1]

    def add(self, form: Form, origin: Record | None) -> Entry:
        key = new_key()
        fields: dict[str, object] = {"shell": pack(self.serde, form.shell)}
        if origin:
            record = Record(VARIANT, f"{key} {origin.id}", encode(fields))
        else:
            # `message` is where previews, search and the dashboard look.
            readable = {name: it for name, it in form.body.items() if allows_plain_text(self.serde) and is_json(it)}
            others = {name: it for name, it in form.body.items() if name not in readable}
            fields |= {"message": readable} if readable else {}
            fields |= {"packed": pack(self.serde, others)} if others else {}
            record = Record(MESSAGE, key, encode(fields), form.role)
        self.entries[key] = Entry(key, record, origin or record)
        return self.entries[key]
