"""Turns values into JSON for a record, through the graph's serializer."""

import base64
import math
from typing import Any

from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

# The server takes 128 levels, a few of which are the record's own.
MAX_DEPTH = 100

# `{"json"}` for what may stay readable, and otherwise the serializer's `{"type", "base64"}`.
Packed = dict[str, Any]


def pack(serde: SerializerProtocol, value: object) -> Packed:
    if allows_plain_text(serde) and is_json(value):
        return {"json": value}
    kind, data = serde.dumps_typed(value)
    return {"type": kind, "base64": base64.b64encode(data).decode()}


def unpack(serde: SerializerProtocol, packed: Packed) -> Any:
    if "json" in packed:
        return packed["json"]
    return serde.loads_typed((packed["type"], base64.b64decode(packed["base64"])))


def allows_plain_text(serde: SerializerProtocol) -> bool:
    """Any serializer but LangGraph's own may be there to encrypt, so nothing goes around it."""
    return type(serde).dumps_typed is JsonPlusSerializer.dumps_typed


def is_json(value: Any, depth: int = 0) -> bool:
    """Whether JSON gives it back as it is. That rules out subclasses, such as an enum of strings."""
    kind = type(value)
    if kind is list:
        return depth < MAX_DEPTH and all(is_json(item, depth + 1) for item in value)
    if kind is dict:
        return depth < MAX_DEPTH and all(type(key) is str and is_json(item, depth + 1) for key, item in value.items())
    return value is None or kind in (str, int, bool) or (kind is float and math.isfinite(value))
