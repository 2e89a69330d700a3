"""Pages of events, and the history that is made of them."""

from collections.abc import AsyncGenerator
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

from typing_extensions import Unpack

from ..api import Event, EventPage, EventsReadFields, MessagePage, MessagesReadFields
from ..errors import BadResponse, IncompleteHistory, InvalidRequest, Unavailable
from ..types import History
from .caller import Caller
from .decoding import decode, with_raw
from .json_text import child_texts, member_text
from .large_data import Overtaken, fill
from .limits import PAGE_ITEMS
from .route import Fields

Page = TypeVar("Page", EventPage, MessagePage)

MOST_READS = 3


async def read(
    caller: Caller, ref: str, *, raw: bool = False, large_data: bool = True, **query: Unpack[EventsReadFields]
) -> EventPage:
    """One page of events. Without a position, of the current generation."""
    return await _page(caller, EventPage, "events", {**query, "ref": ref}, raw, large_data)


async def messages(
    caller: Caller, ref: str, *, raw: bool = False, large_data: bool = True, **query: Unpack[MessagesReadFields]
) -> MessagePage:
    """One page of messages, from all generations. `history` is the safer way to read them."""
    return await _page(caller, MessagePage, "messages", {**query, "ref": ref}, raw, large_data)


async def pages(
    caller: Caller, ref: str, *, raw: bool = False, large_data: bool = True, **query: Unpack[EventsReadFields]
) -> AsyncGenerator[EventPage, None]:
    """Every page of events up to the present end. There is always at least one."""
    if query.get("limit") is None:
        query["limit"] = PAGE_ITEMS
    # A cursor widens the default to all generations, which would lead a backward read into archived ones.
    if query.get("order") == "desc" and not any(query.get(name) for name in ("after", "from_seq", "generation")):
        query["generation"] = "current"
    fields: Fields = {**query, "ref": ref}
    while True:
        page = await _page(caller, EventPage, "events", fields, raw, large_data)
        yield page
        if not page.has_more:
            return
        fields = _after(fields, page)


async def history(
    caller: Caller,
    ref: str,
    *,
    allow_incomplete: bool = False,
    raw: bool = False,
    large_data: bool = True,
    **query: Unpack[MessagesReadFields],
) -> History:
    """All messages, or `limit` of them. It raises `IncompleteHistory` unless nothing is missing.

    With `allow_incomplete` it returns what there is, and `availability` says what that is worth. A read that fails
    raises either way.
    """
    limit = query.get("limit")
    if limit is not None and limit < 1:
        raise InvalidRequest("limit must be 1 or more")
    result = None
    while result is None:
        result = await _gather(caller, {**query, "ref": ref}, limit, raw, large_data)
    if result.availability == "retained" or allow_incomplete:
        return result
    error = IncompleteHistory(f"The history of {ref!r} is {result.availability}: {result.reason}")
    error.history = result
    raise error


async def _gather(caller: Caller, fields: Fields, limit: int | None, raw: bool, large_data: bool) -> History | None:
    """None if events were redacted meanwhile, since the earlier pages still hold them."""
    found: list[Event] = []
    worst: MessagePage | None = None
    while True:
        wanted = PAGE_ITEMS if limit is None else min(PAGE_ITEMS, limit - len(found))
        page = await _page(caller, MessagePage, "messages", {**fields, "limit": wanted}, raw, large_data)
        if page.availability == "unknown" or page.retention.policy not in ("window", "never_prune"):
            reason = page.reason if page.availability == "unknown" else "boundary_unavailable"
            nothing = _history(page, page, [])
            return replace(nothing, availability="unknown", reason=reason, next_cursor=None, has_more=False)
        if worst and worst.redactions != page.redactions:
            return None
        found += page.messages
        # Between pages events can age out, and a hold or a longer window can bring back some that were passed over.
        if not worst or _gone_through(page) >= _gone_through(worst):
            worst = page
        if not page.has_more or len(found) == limit:
            return _history(page, worst, found)
        fields = _after(fields, page)


def _history(last: MessagePage, worst: MessagePage, found: list[Event]) -> History:
    return History(
        availability=worst.availability,
        reason=worst.reason,
        missing=worst.missing,
        title=last.title,
        session_started_at=last.session_started_at,
        retention=last.retention,
        redactions=last.redactions,
        messages=found,
        next_cursor=last.next_cursor,
        has_more=last.has_more,
    )


def _gone_through(page: MessagePage) -> int:
    return page.missing.to_seq if page.missing else 0


def _after(fields: Fields, page: EventPage | MessagePage) -> Fields:
    if page.next_cursor in (None, fields.get("after")):
        raise BadResponse("The cursor does not advance")
    # Each request resolves `current` anew, so after a reset it would pass over the rest of what was being read.
    generation = page.generation if fields.get("generation") == "current" else fields.get("generation")
    return {**fields, "generation": generation, "after": page.next_cursor, "from_seq": None}


async def _page(caller: Caller, kind: type[Page], name: str, fields: Fields, raw: bool, large_data: bool) -> Page:
    for _ in range(MOST_READS):
        text = await caller.text(f"{name}.read", fields)
        page = decode(kind, text)
        events: list[Event] = getattr(page, name)
        if raw:
            events = list(map(with_raw, events, child_texts(member_text(text, name))))
        with suppress(Overtaken):
            filled = await fill(caller, fields["ref"], events, fields.get("principal"), raw) if large_data else events
            changes: dict[str, Any] = {name: filled}
            if len(filled) < len(events):
                changes.update(has_more=True, next_cursor=filled[-1].cursor)
            return replace(page, **changes)
    raise Unavailable("Events were removed faster than their data could be read")
