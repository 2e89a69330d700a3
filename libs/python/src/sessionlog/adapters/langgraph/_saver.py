from collections.abc import AsyncIterator, Iterator, Sequence
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
)
from langgraph.checkpoint.serde.base import SerializerProtocol

from ... import AsyncClient, Client, Unavailable
from ...api import Settings
from .._shared.cache import Cache
from .._shared.store import Durability, Store, finish
from ._threads import Threads

REMEMBERED_OUTAGES = 10_000


class SessionlogSaver(BaseCheckpointSaver[Any]):
    """A LangGraph checkpointer. Each thread is the session `<prefix><thread_id>`.

    With either client it serves `invoke` and `ainvoke` alike. `create` has the settings of new sessions, whose
    `reset.mode` is `none` unless it is given.
    """

    def __init__(
        self,
        client: Client | AsyncClient,
        *,
        prefix: str = "langgraph/",
        create: Settings | None = None,
        durability: Durability | None = None,
        serde: SerializerProtocol | None = None,
    ) -> None:
        super().__init__(serde=serde)
        self._blocking = Store(client, create, durability, blocking=True)
        self._awaited = Store(client, create, durability, blocking=False)
        self._prefix = prefix
        self._outages: Cache[Unavailable] = Cache(REMEMBERED_OUTAGES)

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return finish(self._threads(self._blocking).get_tuple(config))

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return await self._threads(self._awaited).get_tuple(config)

    def list(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> Iterator[CheckpointTuple]:
        """Newest first within a thread, and without a `thread_id` thread by thread. It omits what is redacted."""
        tuples = self._threads(self._blocking).search(config, filter or {}, before, limit)
        while found := finish(anext(tuples, None)):
            yield found

    def alist(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> AsyncIterator[CheckpointTuple]:
        return self._threads(self._awaited).search(config, filter or {}, before, limit)

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        return finish(self._threads(self._blocking).put(config, checkpoint, metadata, new_versions))

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        return await self._threads(self._awaited).put(config, checkpoint, metadata, new_versions)

    def put_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        finish(self._threads(self._blocking).put_writes(config, writes, task_id, task_path))

    async def aput_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        await self._threads(self._awaited).put_writes(config, writes, task_id, task_path)

    def delete_thread(self, thread_id: str) -> None:
        """Erases the session and forgets it."""
        finish(self._threads(self._blocking).delete_thread(thread_id))

    async def adelete_thread(self, thread_id: str) -> None:
        await self._threads(self._awaited).delete_thread(thread_id)

    def copy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        """Forks the session. The target must not exist."""
        finish(self._threads(self._blocking).copy_thread(source_thread_id, target_thread_id))

    async def acopy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        await self._threads(self._awaited).copy_thread(source_thread_id, target_thread_id)

    def prune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        """`keep_latest` redacts the other checkpoints, and all that only they had. Call it between runs."""
        finish(self._threads(self._blocking).prune(thread_ids, strategy))

    async def aprune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        await self._threads(self._awaited).prune(thread_ids, strategy)

    def delete_for_runs(self, run_ids: Sequence[str]) -> None:
        """Removes checkpoints as `prune` does. It reads every thread, since nothing says which ones a run was on."""
        finish(self._threads(self._blocking).delete_for_runs(run_ids))

    async def adelete_for_runs(self, run_ids: Sequence[str]) -> None:
        await self._threads(self._awaited).delete_for_runs(run_ids)

    def get_next_version(self, current: str | float | None, channel: None) -> str | float:
        """A thread that was copied from one of LangGraph's own checkpointers has strings, and must go on with them."""
        if isinstance(current, str):
            return f"{int(current.partition('.')[0]) + 1:032}"
        return (current or 0) + 1

    def _threads(self, store: Store) -> Threads:
        # Made for each call, since `with_allowlist` gives a copy of the saver another `serde`.
        return Threads(store, self._prefix, self.serde, self._outages)
