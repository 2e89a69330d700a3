"""Splits a message, in whichever of LangChain's ways it is given, into what it says and how it was given."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any, NamedTuple

from langchain_core import messages
from langchain_core.messages import BaseMessage, RemoveMessage
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from .._packing import is_json

ROLES = {
    "human": "user",
    "user": "user",
    "ai": "assistant",
    "assistant": "assistant",
    "system": "system",
    "developer": "system",
    "tool": "tool",
    "function": "tool",
}
CLASSES: dict[str, type[BaseMessage]] = {
    name: getattr(messages, name)
    for stem in ("Human", "AI", "System", "Tool", "Function", "Chat")
    for name in (f"{stem}Message", f"{stem}MessageChunk")
}
CLASS_ROLES = (
    (messages.AIMessage, "assistant"),
    (messages.SystemMessage, "system"),
    (messages.ToolMessage, "tool"),
    (messages.FunctionMessage, "tool"),
)
SHELL_FIELDS = ("id", "role", "type")

# What it writes is only hashed, and never loaded.
_HASHED = JsonPlusSerializer(pickle_fallback=True)


class Print(NamedTuple):
    """Compares forms in memory. The log holds no hash, by which an encrypted message could be guessed."""

    body: bytes
    shell: bytes
    has_id: bool


@dataclass(frozen=True)
class Form:
    # One of a fixed few, so that it gives away nothing of an encrypted message.
    role: str
    # What it says. `("user", "Hi")` has the same body as the `HumanMessage` that the reducer makes of it.
    body: dict[str, Any]
    # Its `kind`, and those of `SHELL_FIELDS` that it has.
    shell: dict[str, Any]

    def print(self) -> Print:
        return Print(_hash([self.role, dict(sorted(self.body.items()))]), _hash(self.shell), "id" in self.shell)


def is_message(value: Any, *, shorthand: bool) -> bool:
    """A string or a pair is a message only where nothing else is expected, which `shorthand` says."""
    if isinstance(value, BaseMessage):
        return not isinstance(value, RemoveMessage)
    if type(value) is dict:
        has_body = isinstance(value.get("content"), str | list) or isinstance(value.get("tool_calls"), list)
        return has_body and _is_role(value.get("role", value.get("type"))) and all(type(key) is str for key in value)
    if type(value) in (tuple, list):
        return shorthand and len(value) == 2 and _is_role(value[0]) and isinstance(value[1], str | list)
    return shorthand and type(value) is str


def form_of(serde: SerializerProtocol, message: Any) -> Form:
    if isinstance(message, BaseMessage):
        shell, fields = _fields_of(message)
        role = next((role for kind, role in CLASS_ROLES if isinstance(message, kind)), None)
    elif isinstance(message, dict):
        shell, fields, role = {"kind": "dict"}, dict(message), None
    elif isinstance(message, str):
        shell, fields, role = {"kind": "str"}, {"content": message}, None
    else:
        shell, fields, role = {"kind": type(message).__name__}, {"role": message[0], "content": message[1]}, None
    shell |= {name: fields.pop(name) for name in SHELL_FIELDS if fields.get(name) is not None}
    if not is_json(fields):
        # As a reader will get them, or the message would not be recognised once it is stored.
        fields = {name: it if is_json(it) else serde.loads_typed(serde.dumps_typed(it)) for name, it in fields.items()}
    return Form(role or ROLES.get(str(shell.get("role", shell.get("type"))), "user"), fields, shell)


def message_of(form: Form) -> Any:
    kind = form.shell["kind"]
    fields = {name: form.shell[name] for name in SHELL_FIELDS if name in form.shell} | form.body
    if kind == "str":
        return fields["content"]
    if kind in ("tuple", "list"):
        pair = [fields["role"], fields["content"]]
        return pair if kind == "list" else tuple(pair)
    cls = type(form.shell["blank"]) if kind == "subclass" else CLASSES.get(kind)
    if cls is None or not issubclass(cls, BaseMessage):
        return fields
    try:
        return cls(**fields)
    except ValueError:
        # A field that was set after the message was made has never been validated.
        return cls.model_construct(**fields)


def _fields_of(message: BaseMessage) -> tuple[dict[str, Any], dict[str, Any]]:
    cls = type(message)
    if CLASSES.get(cls.__name__) is cls:
        return {"kind": cls.__name__}, message.model_dump(exclude_defaults=True)
    # An instance with no fields names the class, so that the serializer's allowlist decides whether it is imported.
    blank = cls.model_construct()
    blank.__dict__.clear()
    return {"kind": "subclass", "blank": blank}, message.model_dump(exclude={"id"} if message.id is None else None)


def _is_role(value: object) -> bool:
    return type(value) is str and value in ROLES


def _hash(value: Any) -> bytes:
    if isinstance(value, dict) and "blank" in value:
        value = {**value, "blank": repr(type(value["blank"]))}
    data = json.dumps(value).encode() if is_json(value) else _HASHED.dumps_typed(value)[1]
    return hashlib.sha256(data).digest()
