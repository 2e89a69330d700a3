"""A redacted message is left out, unless it is one half of a tool call: providers refuse the other half alone."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ..._shared.records import PLACEHOLDER
from .forms import Form

ID_PREFIX = "redacted-"
KINDS = {"assistant": "AIMessage", "system": "SystemMessage", "tool": "ToolMessage"}


class Slot(NamedTuple):
    """A message in its place."""

    key: str
    role: str
    # None if it is redacted.
    form: Form | None


def stand_ins_for(slots: Sequence[Slot]) -> dict[str, Form]:
    # Each step is a message, and the tools' results that follow it.
    steps: list[tuple[Slot, list[Slot]]] = []
    for slot in slots:
        if slot.role == "tool" and steps:
            steps[-1][1].append(slot)
        else:
            steps.append((slot, []))

    stand_ins = {}
    for caller, results in steps:
        if caller.role != "assistant":
            continue
        answers = [form for _, _, form in results if form and "tool_call_id" in form.body]
        answered = [form.body["tool_call_id"] for form in answers]
        if caller.form:
            calls = [call.get("id") for call in caller.form.body.get("tool_calls") or () if isinstance(call, dict)]
            unanswered = [call for call in calls if call not in answered]
            for result, call in zip((it for it in results if not it.form), unanswered, strict=False):
                stand_ins[result.key] = stand_in(result, {"tool_call_id": call}, like=caller.form)
        elif answers:
            made_up = [_call(call, like=answers[0]) for call in answered]
            stand_ins[caller.key] = stand_in(caller, {"tool_calls": made_up}, like=answers[0])
    return stand_ins


def stand_in(slot: Slot, more: dict[str, Any] | None = None, like: Form | None = None) -> Form:
    body = {"content": PLACEHOLDER, **(more or {})}
    if _is_plain(like):
        return Form(slot.role, body, {"kind": "dict", "role": slot.role})
    if slot.role == "tool":
        body.setdefault("tool_call_id", "redacted")
    return Form(slot.role, body, {"kind": KINDS.get(slot.role, "HumanMessage"), "id": ID_PREFIX + slot.key})


def key_behind(form: Form) -> str | None:
    """The key of the message that this stands in for, if it does."""
    name = str(form.shell.get("id"))
    is_stand_in = name.startswith(ID_PREFIX) and form.body.get("content") == PLACEHOLDER
    return name.removeprefix(ID_PREFIX) if is_stand_in else None


def _call(call_id: str, like: Form) -> dict[str, Any]:
    if _is_plain(like):
        return {"id": call_id, "type": "function", "function": {"name": "redacted", "arguments": "{}"}}
    return {"id": call_id, "type": "tool_call", "name": "redacted", "args": {}}


def _is_plain(form: Form | None) -> bool:
    """Whether the graph keeps its messages as a provider's API has them."""
    return form is not None and form.shell["kind"] == "dict"
