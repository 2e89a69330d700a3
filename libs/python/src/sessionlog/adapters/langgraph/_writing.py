"""Makes the events of one call. The record that makes the call visible comes after all that it names."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from langgraph.checkpoint.base import WRITES_IDX_MAP, ChannelVersions, Checkpoint, CheckpointMetadata

from .._shared.records import Record, encode
from ._events import CHECKPOINT, VALUE, WRITES, new_key, place_of, typescript_guard
from ._messages.forms import form_of
from ._messages.holes import take_messages
from ._messages.pool_writer import PoolWriter
from ._packing import pack
from ._thread import StoredValue, Thread

# Such a value is repeated in each checkpoint that has it. A longer one is an event, which costs about as much.
MAX_INLINE_CHARS = 150


def checkpoint_records(
    thread: Thread,
    ns: str,
    parent_id: str | None,
    checkpoint: Checkpoint,
    metadata: CheckpointMetadata,
    new_versions: ChannelVersions,
) -> list[Record]:
    parent = thread.checkpoints.get(place_of(ns, parent_id or ""))
    inherited = thread.open(parent)["values"] if parent and not parent.redacted else {}
    call = _Call(thread, is_late=False)
    values = {}
    for channel, value in checkpoint["channel_values"].items():
        version = checkpoint["channel_versions"].get(channel)
        # `new_versions` alone would not do: the parent may never have been stored, or been deleted under the run.
        is_unchanged = channel not in new_versions and channel in inherited and inherited[channel][0] == version
        values[channel] = inherited[channel] if is_unchanged and version else [version, call.store(channel, value)]
    rest = {name: it for name, it in checkpoint.items() if name not in ("id", "channel_values")}
    fields = {
        "ns": ns,
        "parent": parent_id,
        "values": values,
        "checkpoint": pack(thread.serde, rest),
        "metadata": pack(thread.serde, metadata),
    }
    guard = [] if thread.checkpoints else [typescript_guard()]
    return [*guard, *call.records, Record(CHECKPOINT, place_of(ns, checkpoint["id"]), encode(fields))]


def writes_records(
    thread: Thread, ns: str, checkpoint_id: str, writes: Sequence[tuple[str, Any]], task: str, path: str
) -> list[Record]:
    place = place_of(ns, checkpoint_id)
    call = _Call(thread, is_late=thread.latest_place(ns) > place)
    stored = [
        [WRITES_IDX_MAP.get(channel, position), channel, call.store(channel, value)]
        for position, (channel, value) in enumerate(writes)
    ]
    return [*call.records, Record(WRITES, place, encode({"task": task, "path": path, "writes": stored}))]


class _Call:
    def __init__(self, thread: Thread, *, is_late: bool) -> None:
        self._thread = thread
        self._is_late = is_late
        self.records: list[Record] = []

    @cached_property
    def _messages(self) -> PoolWriter:
        return PoolWriter(self._thread.pool, self.records, is_late=self._is_late)

    def store(self, channel: str, value: Any) -> StoredValue:
        serde = self._thread.serde
        rest, paths, lists = take_messages(channel, value)
        stored = pack(serde, [rest, paths] if lists else value)
        text = encode(stored)
        if len(text) > MAX_INLINE_CHARS:
            stored = {"key": new_key()}
            self.records.append(Record(VALUE, stored["key"], text))
        if lists:
            stored["lists"] = [self._messages.add([form_of(serde, it) for it in messages]) for messages in lists]
        return stored
