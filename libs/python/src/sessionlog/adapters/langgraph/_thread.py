"""A thread's records, as of one read."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from langgraph.checkpoint.serde.base import SerializerProtocol

from .._shared.history_error import HistoryError
from .._shared.mirror import Mirror
from .._shared.records import Record, decode, unreadable
from ._events import CHECKPOINT, REMOVED, WRITES, id_of, place_of
from ._messages.pool import Pool
from ._packing import unpack

# A value without its messages: `Packed`, or `{"key"}` for the event that has that. Its `lists` are the messages.
StoredValue = dict[str, Any]


class Write(NamedTuple):
    path: str
    task: str
    position: int
    channel: str
    value: StoredValue


class Thread:
    def __init__(self, thread_id: str, mirror: Mirror, serde: SerializerProtocol) -> None:
        self.id = thread_id
        self.ref = mirror.page.ref
        self.mirror = mirror
        self.serde = serde
        # By place. Of a checkpoint that was put twice, the later.
        self.checkpoints: dict[str, Record] = {}
        self.writes: defaultdict[str, list[Record]] = defaultdict(list)
        self.removed: set[str] = set()
        for record in mirror.records:
            place = record.id or ""
            if record.type == CHECKPOINT:
                if " " not in place:
                    raise unreadable(self.ref, record)
                self.checkpoints[place] = record
            elif record.type == WRITES:
                self.writes[place].append(record)
            elif record.type == REMOVED:
                self.checkpoints.pop(place, None)
                self.writes.pop(place, None)
                self.removed.add(place)

    @cached_property
    def pool(self) -> Pool:
        return Pool(self.ref, self.serde, self.mirror.records)

    def find(self, ns: str, checkpoint_id: str | None) -> Record | None:
        """Without an id, the namespace's latest."""
        place = place_of(ns, checkpoint_id) if checkpoint_id else self.latest_place(ns)
        if place in self.checkpoints:
            return self.checkpoints[place]
        # To whoever walks up a checkpoint's ancestors, `None` would say that the thread starts here.
        if place not in self.removed and any(place == parent for parent in self._parent_places()):
            raise HistoryError(self.ref, "partial", f"it builds on checkpoint {checkpoint_id}, which is gone")
        return None

    def newest_first(self, ns: str | None, only: str | None, before: str | None) -> list[Record]:
        start = "" if ns is None else place_of(ns, "")
        records = [record for place, record in self.checkpoints.items() if place.startswith(start)]
        wanted = [it for it in records if (not only or id_of(it) == only) and (not before or id_of(it) < before)]
        return sorted(wanted, key=id_of, reverse=True)

    def latest_place(self, ns: str) -> str:
        start = place_of(ns, "")
        return max((place for place in self.checkpoints if place.startswith(start)), default="")

    def open(self, record: Record) -> dict[str, Any]:
        return decode(self.ref, record)

    def metadata(self, checkpoint: Record) -> dict[str, Any]:
        metadata: dict[str, Any] = unpack(self.serde, self.open(checkpoint)["metadata"])
        return metadata

    @cached_property
    def has_delta_channel(self) -> bool:
        """Later versions of LangGraph build such a channel from the writes of a checkpoint's ancestors."""
        readable = (record for record in self.checkpoints.values() if not record.redacted)
        return any("counters_since_delta_snapshot" in self.metadata(record) for record in readable)

    def writes_at(self, place: str) -> list[Write]:
        """In the order in which a run applies them. A task whose writes are redacted is as one that has not run."""
        kept: dict[tuple[str, int], Write] = {}
        for record in self.writes.get(place, ()):
            if record.redacted:
                continue
            fields = self.open(record)
            for position, channel, value in fields["writes"]:
                # An error, an interrupt or a resume has a negative position, and replaces the one before. Others stand.
                if position < 0 or (fields["task"], position) not in kept:
                    kept[fields["task"], position] = Write(fields["path"], fields["task"], position, channel, value)
        return sorted(kept.values(), key=lambda write: (write.path, write.task, write.position))

    def _parent_places(self) -> Iterator[str]:
        for record in self.checkpoints.values():
            if not record.redacted and (fields := self.open(record))["parent"]:
                yield place_of(fields["ns"], fields["parent"])
