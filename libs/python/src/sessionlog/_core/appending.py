from collections.abc import Iterable, Sequence
from uuid import uuid4

from typing_extensions import Unpack

from ..api import AppendReceipt, EventsAppendFields
from ..errors import TooLarge
from ..types import NewEvent
from .caller import Caller
from .encoding import EncodedEvent, encode_events
from .large_data import move_out
from .limits import REQUEST_BYTES
from .route import Fields, Items


async def append(
    caller: Caller, ref: str, events: NewEvent | Iterable[NewEvent], **fields: Unpack[EventsAppendFields]
) -> AppendReceipt:
    """Stores the events whole or not at all, and once, however often it has to ask. Data may have up to 64 MiB."""
    return await send_events(caller, ref, await encode_events(events), fields)


async def send_events(caller: Caller, ref: str, events: Sequence[EncodedEvent], fields: Fields) -> AppendReceipt:
    key = fields.get("idempotency_key")
    fields = {**fields, "ref": ref, "idempotency_key": uuid4().hex if key is None else key}

    async def send(batch: Sequence[EncodedEvent]) -> AppendReceipt:
        return await caller.call(AppendReceipt, "events.append", {**fields, "events": Items(list(map(bytes, batch)))})

    try:
        if sum(map(len, events)) <= REQUEST_BYTES:
            return await send(events)
    except TooLarge as error:
        if error.limit != REQUEST_BYTES:
            raise
    return await send(await move_out(caller, ref, events, fields.get("principal")))
