"""The live stream, across connections."""

from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from typing import Any

from typing_extensions import Unpack

from ..api import Event, EventsFollowFields
from ..errors import SessionlogError, Unauthenticated, Unavailable
from ..types import CaughtUpFrame, ChangedFrame, DraftFrame, Frame, LeaseFrame, RedactedFrame, RolledFrame
from .callbacks import call_back
from .caller import Caller
from .decoding import decode, decode_chunks, parse_object, with_raw
from .draft_place import DraftPlace
from .large_data import Overtaken, bring_back
from .refusals import error_of_problem
from .route import Fields

OnRetry = Callable[[SessionlogError, int], object]

_NAMED_FRAMES: dict[str, type[Frame]] = {
    "caught_up": CaughtUpFrame,
    "lease": LeaseFrame,
    "rolled": RolledFrame,
    "redacted": RedactedFrame,
    "changed": ChangedFrame,
}


async def follow(
    caller: Caller,
    ref: str,
    *,
    raw: bool = False,
    large_data: bool = True,
    on_retry: OnRetry | None = None,
    **query: Unpack[EventsFollowFields],
) -> AsyncGenerator[Event, None]:
    """The backlog, then new events, each once and in order. It reconnects without end, and raises `DataLoss` at a gap.

    `on_retry(error, failures_in_a_row)` is told of each lost connection, and may raise to give up.
    """
    async with aclosing(frames(caller, ref, raw=raw, large_data=large_data, on_retry=on_retry, **query)) as stream:
        async for frame in stream:
            if isinstance(frame, Event):
                yield frame


async def frames(
    caller: Caller,
    ref: str,
    *,
    draft: bool = False,
    changes: bool = False,
    raw: bool = False,
    large_data: bool = True,
    on_retry: OnRetry | None = None,
    **query: Unpack[EventsFollowFields],
) -> AsyncGenerator[Frame, None]:
    """`follow`, with the named frames among the events. `draft` adds `DraftFrame`s, and `changes` `ChangedFrame`s."""
    principal = query.get("principal")
    fields: Fields = {**query, "ref": ref, "draft": draft or None, "changes": changes or None}
    place = DraftPlace(caller, ref, principal, raw)
    failures = 0
    while True:
        accepted = False
        try:
            async with aclosing(_connect(caller, fields, raw)) as connection:
                place.reconnect()
                async for received in connection:
                    accepted = True
                    for frame in await place.go_on_with(received) if draft else [received]:
                        if isinstance(frame, Event) and large_data:
                            frame, _ = await bring_back(caller, ref, frame, principal, raw)
                        if isinstance(frame, Event | CaughtUpFrame):
                            fields, failures = _after(fields, frame), 0
                        yield frame
            failure: SessionlogError = Unavailable("The server ended the stream")
        except Overtaken:
            failure = Unavailable("An event was removed while it was being read")
        except SessionlogError as error:
            # A token that worked has run out. If the next is no better, the next connection is refused outright.
            if not error.retryable and not (isinstance(error, Unauthenticated) and accepted):
                raise
            failure = error
        failures += 1
        if on_retry:
            await call_back(on_retry, failure, failures)
        await caller.back_off(failures, failure)


def _after(fields: Fields, frame: Event | CaughtUpFrame) -> dict[str, Any]:
    """A follower goes on across resets. With no cursor it waits for a session, and is owed all of it."""
    cursor = frame.cursor if isinstance(frame, Event) else frame.next_cursor
    generation = None if fields.get("generation") == "current" else fields.get("generation")
    from_seq = None if cursor else fields.get("from_seq") or 1
    return {**fields, "generation": generation, "after": cursor, "from_seq": from_seq}


async def _connect(caller: Caller, fields: Fields, raw: bool) -> AsyncGenerator[Frame, None]:
    name, data = "", list[str]()
    async with aclosing(caller.lines("events.read", fields, "text/event-stream")) as lines:
        async for line in lines:
            field, _, value = line.partition(":")
            if field == "event":
                name = value.removeprefix(" ")
            elif field == "data":
                data.append(value.removeprefix(" "))
            elif not line:
                if data and (frame := _decode(caller, name, "\n".join(data), raw)):
                    yield frame
                name, data = "", []


def _decode(caller: Caller, name: str, text: str, raw: bool) -> Frame | None:
    if not name:
        return with_raw(decode(Event, text), text) if raw else decode(Event, text)
    if name == "draft":
        return decode_chunks(DraftFrame, text, raw)
    if name == "problem":
        error = error_of_problem(parse_object(text))
        if isinstance(error, Unauthenticated):
            caller.tokens.forget()
        raise error
    return decode(_NAMED_FRAMES[name], text) if name in _NAMED_FRAMES else None
