"""A thread's events. What a reader needs to find one is in its `id`, which a redaction keeps."""

import hashlib
import json
import secrets

from .._shared.records import Record, encode

# A checkpoint. Its id is its place.
CHECKPOINT = "langgraph.checkpoint"
# One task's writes. Their id is the place of their checkpoint.
WRITES = "langgraph.writes"
# Says that the checkpoint at this place was deleted, with its writes.
REMOVED = "langgraph.removed"
# A value that is too long to stand in a checkpoint or a write. It is downloaded only when it is needed.
VALUE = "langgraph.value"
# A message as it first came. No other event has its text.
MESSAGE = "message"
# A later form of a message, as when the reducer has given it an id. Its id is its key and that of the message.
VARIANT = "langgraph.variant"
# A list of messages, by how it differs from an earlier one.
LIST = "langgraph.list"
# The first thing that the TypeScript adapter reads.
HEAD = "langgraph.head"

MIRRORED = (CHECKPOINT, WRITES, REMOVED, MESSAGE, VARIANT, LIST)


def new_key() -> str:
    return secrets.token_urlsafe(9)


def place_of(ns: str, checkpoint_id: str) -> str:
    """A namespace has no limit on its length, and an event's id has."""
    return f"{_digest(ns)[:16]} {checkpoint_id}"


def id_of(checkpoint: Record) -> str:
    return (checkpoint.id or "").partition(" ")[2]


def typescript_guard() -> Record:
    """Has the TypeScript adapter refuse the thread for its format. Without a head, it would take it for empty."""
    return Record(HEAD, _digest("")[:32], encode({}))


def _digest(ns: str) -> str:
    return hashlib.sha256(json.dumps([ns]).encode()).hexdigest()
