from typing import cast

from agents import SessionSettings, TResponseInputItem

from ... import AsyncClient, Client
from ...api import Settings
from .._shared.reading import whole_mirror
from .._shared.store import Durability, Store
from .._shared.writing import append_whole, reset, retry_on_conflict
from ._items import live_slots, record_of, tombstone_of


class SessionlogSession:
    """A `Session` for the OpenAI Agents SDK, stored as `<prefix><session_id>`. Make one for each request.

    `create` has the settings of a new session, whose `reset.mode` is `none` unless it is given.
    """

    def __init__(
        self,
        session_id: str,
        client: Client | AsyncClient,
        *,
        session_settings: SessionSettings | None = None,
        prefix: str = "openai/",
        create: Settings | None = None,
        durability: Durability | None = None,
    ) -> None:
        if not isinstance(session_id, str) or not session_id:
            raise ValueError("session_id must be a string that is not empty")
        self.session_id = session_id
        self.session_settings = session_settings
        self.ref = prefix + session_id
        self._store = Store(client, create, durability, blocking=False)

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        if limit is None and self.session_settings:
            limit = self.session_settings.limit
        if limit is not None and limit < 0:
            raise ValueError(f"limit must not be negative, and is {limit}")
        mirror = await whole_mirror(self._store, self.ref)
        items = [
            cast(TResponseInputItem, it.item) for it in live_slots(self.ref, mirror.records) if it.item is not None
        ]
        return items if limit is None else items[max(len(items) - limit, 0) :]

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        records = [record_of(item) for item in items]
        async with self._store.turn(self.ref):
            await append_whole(self._store, self.ref, records)

    async def pop_item(self) -> TResponseInputItem | None:
        """Appends a tombstone. The item stays in the log, and two callers never get the same one."""
        async with self._store.turn(self.ref):
            return await retry_on_conflict(self._store, self._pop)

    async def clear_session(self) -> None:
        """Starts a new generation. The earlier items are archived, not erased."""
        async with self._store.turn(self.ref):
            await reset(self._store, self.ref)

    async def _pop(self) -> TResponseInputItem | None:
        mirror = await whole_mirror(self._store, self.ref)
        slots = live_slots(self.ref, mirror.records)
        last = max((index for index, slot in enumerate(slots) if slot.item is not None), default=None)
        if last is None:
            return None
        # Those that a redaction leaves out after it go with it.
        tombstones = [tombstone_of(slot.record) for slot in slots[last:]]
        await append_whole(self._store, self.ref, tombstones, mirror.page, mirror.stored[-1].seq)
        return cast(TResponseInputItem, slots[last].item)
