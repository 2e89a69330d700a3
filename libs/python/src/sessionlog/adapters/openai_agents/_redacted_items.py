"""Makes a list of items that a model provider accepts, whichever of them are redacted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from .._shared.records import PLACEHOLDER, Record

Item = dict[str, Any]

RESULT_TYPES = {
    "function_call": "function_call_output",
    "custom_tool_call": "custom_tool_call_output",
    "computer_call": "computer_call_output",
    "shell_call": "shell_call_output",
    "local_shell_call": "local_shell_call_output",
    "apply_patch_call": "apply_patch_call_output",
    "tool_search_call": "tool_search_output",
    "mcp_approval_request": "mcp_approval_response",
}


@dataclass
class Slot:
    record: Record
    # What the framework gets. None if it is left out.
    item: Item | None

    @property
    def type(self) -> str:
        """An event's `id` says what kind of item it had."""
        return self.record.id or self.record.type


class Pair(NamedTuple):
    """Equal for a call and its result."""

    result_type: str
    call_id: object


def mend(slots: Sequence[Slot]) -> None:
    # A compaction item stands for all that is before it, which must not come back in its place.
    starts = [index for index, slot in enumerate(slots) if slot.record.redacted and slot.type == "compaction"]
    start = max(starts, default=0)
    for slot in slots[:start]:
        slot.item = None
    slots = slots[start:]
    for slot in slots:
        if slot.record.redacted and slot.record.role:
            slot.item = {"role": slot.record.role, "content": PLACEHOLDER}
    _settle_calls(slots)
    _drop_lone_reasoning(slots)
    _detach_from_lost_reasoning(slots)
    _drop_lone_results(slots)


def _pair_of(slot: Slot) -> Pair | None:
    result_type = RESULT_TYPES.get(slot.type, slot.type)
    if slot.item is None or result_type not in RESULT_TYPES.values():
        return None
    return Pair(result_type, slot.item.get("call_id") or slot.item.get("approval_request_id") or slot.item.get("id"))


def _is_result(slot: Slot) -> bool:
    return slot.type in RESULT_TYPES.values()


def _settle_calls(slots: Sequence[Slot]) -> None:
    """A function call whose result is redacted gets a placeholder, or the model might call it again. Others go."""
    answered = {_pair_of(slot) for slot in slots if _is_result(slot)}
    waiting: list[tuple[Pair, Slot]] = []
    for slot in slots:
        pair = _pair_of(slot)
        if slot.record.role == "user":
            # A result comes before the user's next message.
            waiting.clear()
        elif pair and pair not in answered:
            waiting.append((pair, slot))
        elif slot.record.redacted and (match := next((it for it in waiting if it[0].result_type == slot.type), None)):
            waiting.remove(match)
            if slot.type == "function_call_output":
                slot.item = {"type": slot.type, "call_id": match[0].call_id, "output": PLACEHOLDER}
            else:
                match[1].item = None


def _drop_lone_reasoning(slots: Sequence[Slot]) -> None:
    """The Responses API refuses a reasoning item without the very item that followed it."""
    is_next_lost = False
    for slot in reversed(slots):
        if slot.type != "reasoning" or slot.item is None:
            is_next_lost = slot.item is None or slot.record.redacted
        elif is_next_lost:
            slot.item = None


def _detach_from_lost_reasoning(slots: Sequence[Slot]) -> None:
    """It also refuses an item whose `id` it knows without the reasoning that led to it. Some items need no `id`."""
    is_lost = False
    for slot in slots:
        if slot.item is None:
            is_lost = is_lost or slot.type == "reasoning"
        elif slot.record.role == "user" or slot.type == "reasoning" or _is_result(slot):
            is_lost = False
        elif is_lost and slot.type != "compaction" and "id" in slot.item:
            del slot.item["id"]
            if slot.type not in ("message", "function_call"):
                slot.item = None


def _drop_lone_results(slots: Sequence[Slot]) -> None:
    calls = set()
    is_any_lost = False
    for slot in slots:
        pair = _pair_of(slot)
        if not _is_result(slot):
            calls.add(pair)
        elif is_any_lost and pair not in calls:
            slot.item = None
        is_any_lost = is_any_lost or slot.item is None
