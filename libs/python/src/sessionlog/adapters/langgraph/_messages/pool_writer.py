"""Finds messages in the pool, and adds those that are new."""

from collections.abc import Sequence

from ..._shared.records import Record
from .forms import Form, Print
from .lists import ListRef
from .pool import Entry, Pool
from .stand_ins import key_behind


class PoolWriter:
    """One message comes several times, in several forms: as the input, as a task's write, and with the id that the
    reducer gave it. The first becomes a `message` event, and the others its variants.

    LangGraph saves in the background, so a task's writes may come after the checkpoint that has applied them. `is_late`
    says so. A message without an id is then not new, though the pool has it with one.
    """

    def __init__(self, pool: Pool, new_records: list[Record], *, is_late: bool) -> None:
        self._pool = pool
        self._new_records = new_records
        self._is_late = is_late
        self._by_print: dict[Print, list[Entry]] = {}
        self._by_body: dict[bytes, list[Record]] = {}
        # The messages that have an id in some form.
        self._named: set[Record] = set()
        for entry in pool.entries.values():
            if known := pool.print(entry):
                self._index(entry, known)

    def add(self, forms: Sequence[Form]) -> ListRef:
        # Two messages of one list are two events even if they say the same, so that each can be redacted by itself.
        used: set[Record] = set()
        keys = []
        for form in forms:
            entry = self._redacted_behind(form) or self._entry_for(form, used)
            used.add(entry.origin)
            keys.append(entry.key)
        return self._pool.lists.add(keys, self._new_records)

    def _redacted_behind(self, form: Form) -> Entry | None:
        entry = self._pool.entries.get(key_behind(form) or "")
        return entry if entry and entry.redacted else None

    def _entry_for(self, form: Form, used: set[Record]) -> Entry:
        wanted = form.print()
        same = [entry for entry in self._by_print.get(wanted, ()) if entry.origin not in used]
        if same and wanted.has_id:
            return same[0]
        alike = [origin for origin in self._by_body.get(wanted.body, ()) if origin not in used]
        origin = self._origin_among(alike, has_id=wanted.has_id)
        entry = next((entry for entry in same if entry.origin is origin), None)
        if entry is None:
            entry = self._pool.add(form, origin)
            self._new_records.append(entry.record)
            self._index(entry, wanted)
        return entry

    def _origin_among(self, alike: Sequence[Record], *, has_id: bool) -> Record | None:
        unnamed = [origin for origin in alike if origin not in self._named]
        if unnamed:
            # The reducer names the latest. A list whose messages never get ids has them in the order of the pool.
            return unnamed[-1] if has_id else unnamed[0]
        return alike[-1] if alike and self._is_late and not has_id else None

    def _index(self, entry: Entry, known: Print) -> None:
        self._by_print.setdefault(known, []).append(entry)
        if entry.record is entry.origin:
            self._by_body.setdefault(known.body, []).append(entry.origin)
        if known.has_id:
            self._named.add(entry.origin)
