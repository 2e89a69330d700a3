"""What the checkpointer does, written once for both of its styles."""

from collections.abc import AsyncGenerator, Callable, Sequence
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    get_checkpoint_metadata,
)
from langgraph.checkpoint.serde.base import SerializerProtocol

from ... import Unavailable
from .._shared.cache import Cache
from .._shared.reading import assert_current, retained_mirror, retry_on_redaction, whole_mirror
from .._shared.records import Record
from .._shared.store import Store
from .._shared.writing import append_whole, erase, retry_on_conflict
from ._events import MIRRORED, id_of
from ._reading import config_of, read_tuple, tuple_if_matching
from ._removing import all_but_latest, destroy_removed, of_runs, tombstones_for
from ._thread import Thread
from ._writing import checkpoint_records, writes_records


class Threads:
    """`outages` has, by ref and checkpoint id, what kept a checkpoint from being stored."""

    def __init__(self, store: Store, prefix: str, serde: SerializerProtocol, outages: Cache[Unavailable]) -> None:
        self._store = store
        self._prefix = prefix
        self._serde = serde
        self._outages = outages

    async def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        thread_id, ns, checkpoint_id = _address_of(config)

        async def read() -> CheckpointTuple | None:
            thread = await self._open(thread_id)
            record = thread.find(ns, checkpoint_id)
            if record is None:
                return None
            # It may have been stored after all, with only the answer lost.
            self._outages.drop((thread.ref, id_of(record)))
            return await read_tuple(self._store, thread, record)

        return await retry_on_redaction(read)

    async def search(
        self, config: RunnableConfig | None, wanted: dict[str, Any], before: RunnableConfig | None, limit: int | None
    ) -> AsyncGenerator[CheckpointTuple, None]:
        if limit is not None and limit <= 0:
            return
        given = (config or {}).get("configurable", {})
        end = (before or {}).get("configurable", {}).get("checkpoint_id")
        count = 0
        for thread_id in [_name(given["thread_id"])] if "thread_id" in given else await self._thread_ids():
            thread = await self._open(thread_id)
            for record in thread.newest_first(given.get("checkpoint_ns"), given.get("checkpoint_id"), end):
                if found := await tuple_if_matching(self._store, thread, record, wanted):
                    # The caller may have taken its time over the one before.
                    await assert_current(self._store, thread.mirror)
                    yield found
                    count += 1
                    if count == limit:
                        return

    async def put(
        self, config: RunnableConfig, checkpoint: Checkpoint, metadata: CheckpointMetadata, versions: ChannelVersions
    ) -> RunnableConfig:
        thread_id, ns, parent = _address_of(config)
        metadata = get_checkpoint_metadata(config, metadata)
        key = (self._prefix + thread_id, checkpoint["id"])
        try:
            await self._write(
                thread_id, parent, lambda thread: checkpoint_records(thread, ns, parent, checkpoint, metadata, versions)
            )
        except Unavailable as error:
            self._outages.put(key, error)
            raise
        self._outages.drop(key)
        return config_of(thread_id, ns, checkpoint["id"])

    async def put_writes(self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task: str, path: str) -> None:
        thread_id, ns, checkpoint = _address_of(config)
        if not checkpoint:
            raise ValueError("configurable.checkpoint_id must say which checkpoint the writes follow")
        if writes:
            await self._write(
                thread_id, checkpoint, lambda thread: writes_records(thread, ns, checkpoint, writes, task, path)
            )

    async def delete_thread(self, thread_id: str) -> None:
        ref = self._prefix + _name(thread_id)
        async with self._store.turn(ref):
            await erase(self._store, ref)

    async def copy_thread(self, source_id: str, target_id: str) -> None:
        target = self._prefix + _name(target_id)
        source = await self._open(_name(source_id))
        if source.checkpoints:
            await self._store.fork(source.ref, target, source.mirror.stored[-1].seq)

    async def prune(self, thread_ids: Sequence[str], strategy: str) -> None:
        if strategy not in ("keep_latest", "delete"):
            raise ValueError(f"strategy must be 'keep_latest' or 'delete', not {strategy!r}")
        for thread_id in _names(thread_ids):
            await (self.delete_thread(thread_id) if strategy == "delete" else self._remove(thread_id, all_but_latest))

    async def delete_for_runs(self, run_ids: Sequence[str]) -> None:
        runs = set(_names(run_ids))
        for thread_id in await self._thread_ids() if runs else ():
            await self._remove(thread_id, lambda thread: of_runs(thread, runs))

    async def _remove(self, thread_id: str, places_of: Callable[[Thread], list[str]]) -> None:
        await self._write(thread_id, None, lambda thread: tombstones_for(thread, places_of(thread)))
        async with self._store.turn(self._prefix + thread_id):
            await destroy_removed(self._store, await self._open_retained(thread_id))

    async def _write(self, thread_id: str, after: str | None, records_of: Callable[[Thread], list[Record]]) -> None:
        """`after` is the checkpoint that the call builds on."""
        ref = self._prefix + thread_id

        async def write() -> None:
            thread = await self._open_retained(thread_id)
            await append_whole(self._store, ref, records_of(thread), thread.mirror.page)

        self._assert_not_lost(ref, after)
        async with self._store.turn(ref):
            self._assert_not_lost(ref, after)
            await retry_on_conflict(self._store, write)

    def _assert_not_lost(self, ref: str, checkpoint_id: str | None) -> None:
        """A run goes on while its checkpoints wait, and then saves each in turn. Had each its own retries, the run
        would seem to hang, and one that got through would leave a gap among its ancestors."""
        if outage := self._outages.get((ref, checkpoint_id)):
            raise outage

    async def _open(self, thread_id: str) -> Thread:
        return Thread(thread_id, await whole_mirror(self._store, self._prefix + thread_id, MIRRORED), self._serde)

    async def _open_retained(self, thread_id: str) -> Thread:
        """For a writer: a damaged history is no reason to drop what comes next."""
        return Thread(thread_id, await retained_mirror(self._store, self._prefix + thread_id, MIRRORED), self._serde)

    async def _thread_ids(self) -> list[str]:
        return [ref.removeprefix(self._prefix) for ref in await self._store.refs(self._prefix)]


def _address_of(config: RunnableConfig) -> tuple[str, str, str | None]:
    given = config.get("configurable", {})
    return _name(given.get("thread_id")), given.get("checkpoint_ns") or "", given.get("checkpoint_id") or None


def _name(given: object) -> str:
    """LangGraph takes a number or a UUID too. A missing id must not name one thread that all such callers share."""
    if given is None or given == "":
        raise ValueError("The id of a thread or a run must not be empty")
    return str(given)


def _names(given: Sequence[str]) -> list[str]:
    if isinstance(given, str):
        raise TypeError(f"Give a list of ids, not the string {given!r}")
    return [_name(it) for it in given]
