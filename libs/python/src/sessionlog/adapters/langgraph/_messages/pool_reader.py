"""Puts a value's messages back, but for those that are redacted."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from langchain_core.messages import BaseMessage, RemoveMessage
from langgraph.checkpoint.base import PendingWrite
from langgraph.graph.message import REMOVE_ALL_MESSAGES

from .forms import message_of
from .holes import Path, stands_alone
from .lists import ListRef
from .pool import Entry, Pool
from .stand_ins import Slot, stand_in, stand_ins_for


def messages_at(pool: Pool, path: Path, named: ListRef, *, is_write: bool) -> list[Any]:
    """It has `None` in the place of a message that is left out."""
    slots = _slots_of(pool, map(pool.entry, pool.lists.keys_of(named)))
    stand_ins = {}
    if not all(slot.form for slot in slots):
        # The other half of a write's tool call is in another write.
        firsts = (it for it in pool.entries.values() if it.record is it.origin and (it.redacted or pool.print(it)))
        stand_ins = stand_ins_for(_slots_of(pool, firsts) if is_write else slots)
    forms = [slot.form or stand_ins.get(slot.key) or (stand_in(slot) if stands_alone(path) else None) for slot in slots]
    return [form and message_of(form) for form in forms]


def _slots_of(pool: Pool, entries: Iterable[Entry]) -> list[Slot]:
    return [
        Slot(it.origin.id or "", it.origin.role or "user", None if it.redacted else pool.form(it)) for it in entries
    ]


def without_idle_removals(writes: Sequence[PendingWrite], values: Mapping[str, Any]) -> list[PendingWrite]:
    """Leaves out each `RemoveMessage` whose message a redaction has taken. The reducer would raise at it."""
    held = [it for value in (*values.values(), *(value for _, _, value in writes)) for it in _as_list(value)]
    ids = {it.id for it in held if isinstance(it, BaseMessage) and not isinstance(it, RemoveMessage)}
    ids.add(REMOVE_ALL_MESSAGES)

    def without_idle(value: Any) -> Any:
        kept = [it for it in _as_list(value) if not isinstance(it, RemoveMessage) or it.id in ids]
        return kept if len(kept) < len(_as_list(value)) else value

    return [(task, channel, without_idle(value)) for task, channel, value in writes]


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
