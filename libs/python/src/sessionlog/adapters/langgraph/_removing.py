"""Deletes some of a thread's checkpoints. One append hides them all, and then a redaction destroys them."""

from collections.abc import Collection, Iterable, Iterator

from .._shared.reading import fetch_beside
from .._shared.records import Record, encode
from .._shared.store import Store
from ._events import CHECKPOINT, REMOVED, VALUE, WRITES
from ._thread import StoredValue, Thread


def all_but_latest(thread: Thread) -> list[str]:
    # The places of one namespace have the same start, and are in the order of their ids.
    latest = {place.partition(" ")[0]: place for place in sorted(thread.checkpoints)}
    return sorted(thread.checkpoints.keys() - latest.values())


def of_runs(thread: Thread, run_ids: Collection[str]) -> list[str]:
    return [
        place
        for place, record in thread.checkpoints.items()
        if not record.redacted and str(thread.metadata(record).get("run_id")) in run_ids
    ]


def tombstones_for(thread: Thread, places: Collection[str]) -> list[Record]:
    if places and thread.has_delta_channel:
        raise ValueError(f"Thread {thread.id!r} has a DeltaChannel, whose state needs its earlier checkpoints")
    return [Record(REMOVED, place, encode({})) for place in places]


async def destroy_removed(store: Store, thread: Thread) -> None:
    """Redacts the deleted checkpoints and their writes, and the values and messages that nothing else has."""
    holders = [it for it in thread.mirror.records if it.type in (CHECKPOINT, WRITES) and not it.redacted]
    live = {*thread.checkpoints.values(), *(record for records in thread.writes.values() for record in records)}
    removed = [record for record in holders if record not in live and record.id in thread.removed]
    if not removed:
        return
    gone, kept = list(_values_in(thread, removed)), list(_values_in(thread, live))
    keys = {value["key"] for value in gone if "key" in value} - {value.get("key") for value in kept}
    values = await fetch_beside(store, thread.mirror, VALUE, sorted(keys), large_data=False)
    messages = _messages_in(thread, gone) - _messages_in(thread, kept)
    # The checkpoints go last, so that a call that is repeated after an outage finds what is left.
    await store.redact(thread.ref, [it.seq for it in (*values, *messages, *removed) if not it.redacted])


def _values_in(thread: Thread, records: Iterable[Record]) -> Iterator[StoredValue]:
    for record in records:
        if not record.redacted:
            fields = thread.open(record)
            yield from (
                entry[-1] for entry in (fields["writes"] if record.type == WRITES else fields["values"].values())
            )


def _messages_in(thread: Thread, values: Iterable[StoredValue]) -> set[Record]:
    named = [it for value in values for it in value.get("lists", ())]
    keys = {key for it in named if not isinstance(it, str) for key in it}
    for stored_list in {it for it in named if isinstance(it, str)}:
        keys.update(thread.pool.lists.keys_of(stored_list))
    return {record for key, it in thread.pool.entries.items() if key in keys for record in (it.record, it.origin)}
