from dataclasses import replace

from typing_extensions import Unpack

from ..api import Change, EventChange, FeedPage, FeedReadFields
from ..errors import BadResponse
from .caller import Caller
from .decoding import kinds_of, parse_object, structure, with_raw
from .json_text import child_texts, member_text

_KINDS = kinds_of(Change)


async def feed(caller: Caller, *, raw: bool = False, **query: Unpack[FeedReadFields]) -> FeedPage:
    """One page of the tenant's changes. It takes the `feed` scope. `consume` is the way to follow them."""
    text = await caller.text("feed.read", query)
    answer = parse_object(text)
    given = answer.get("changes")
    if not isinstance(given, list) or not all(isinstance(change, dict) for change in given):
        raise BadResponse("The answer is not a page of changes")
    texts = child_texts(member_text(text, "changes")) if raw else []
    changes: list[Change] = []
    for index, members in enumerate(given):
        # A kind that a newer server adds must not stop a consumer that was written without it.
        if members.get("kind") not in _KINDS:
            continue
        change = structure(_KINDS[members["kind"]], members)
        if raw and isinstance(change, EventChange):
            change = replace(change, event=with_raw(change.event, member_text(texts[index], "event")))
        changes.append(change)
    return replace(structure(FeedPage, {**answer, "changes": []}), changes=changes)
