"""Turns a thread's records back into what LangGraph stored."""

from collections.abc import Mapping
from typing import Any, cast

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import Checkpoint, CheckpointMetadata, CheckpointTuple

from .._shared.history_error import HistoryError
from .._shared.reading import fetch_beside
from .._shared.records import Record
from .._shared.store import Store
from ._events import VALUE, id_of
from ._messages.holes import put_messages
from ._messages.pool_reader import messages_at, without_idle_removals
from ._packing import unpack
from ._thread import StoredValue, Thread


def config_of(thread_id: str, ns: str, checkpoint_id: str) -> RunnableConfig:
    return {"configurable": {"thread_id": thread_id, "checkpoint_ns": ns, "checkpoint_id": checkpoint_id}}


async def read_tuple(store: Store, thread: Thread, record: Record) -> CheckpointTuple:
    fields = thread.open(record)
    stored = {channel: value for channel, (_, value) in fields["values"].items()}
    writes = thread.writes_at(record.id or "")
    keys = {value["key"] for value in (*stored.values(), *(write.value for write in writes)) if "key" in value}
    fetched = {it.id: it for it in await fetch_beside(store, thread.mirror, VALUE, sorted(keys))}
    if len(fetched) < len(keys):
        raise HistoryError(thread.ref, "partial", f"a value of checkpoint {id_of(record)} is gone")

    values = {channel: _value_of(thread, value, fetched, is_write=False) for channel, value in stored.items()}
    # A task that has lost one of its writes is as one that has not run.
    lost = {write.task for write in writes if "key" in write.value and fetched[write.value["key"]].redacted}
    if (lost or any(it.redacted for it in thread.writes.get(record.id or "", ()))) and thread.has_delta_channel:
        raise HistoryError(thread.ref, "redacted", f"its state needs the writes after checkpoint {id_of(record)}")
    pending = [
        (write.task, write.channel, _value_of(thread, write.value, fetched, is_write=True))
        for write in writes
        if write.task not in lost
    ]
    checkpoint = {**unpack(thread.serde, fields["checkpoint"]), "id": id_of(record), "channel_values": values}
    return CheckpointTuple(
        config=config_of(thread.id, fields["ns"], id_of(record)),
        checkpoint=cast(Checkpoint, checkpoint),
        metadata=cast(CheckpointMetadata, unpack(thread.serde, fields["metadata"])),
        parent_config=config_of(thread.id, fields["ns"], fields["parent"]) if fields["parent"] else None,
        pending_writes=without_idle_removals(pending, values) if thread.mirror.page.redactions else pending,
    )


async def tuple_if_matching(
    store: Store, thread: Thread, record: Record, wanted: Mapping[str, Any]
) -> CheckpointTuple | None:
    """None too for a checkpoint that a redaction has broken."""
    try:
        metadata = thread.metadata(record)
        if any(metadata.get(name) != value for name, value in wanted.items()):
            return None
        return await read_tuple(store, thread, record)
    except HistoryError as error:
        if error.fault != "redacted":
            raise
        return None


def _value_of(thread: Thread, stored: StoredValue, fetched: Mapping[str | None, Record], *, is_write: bool) -> Any:
    value = unpack(thread.serde, thread.open(fetched[stored["key"]]) if "key" in stored else stored)
    if "lists" not in stored:
        return value
    rest, paths = value
    places = zip(paths, stored["lists"], strict=True)
    return put_messages(rest, paths, [messages_at(thread.pool, *place, is_write=is_write) for place in places])
