"""The client's own types. Those of the API are in `sessionlog.api`."""

import os
from collections.abc import AsyncIterable, Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import IO, Any, Literal, TypeAlias

from typing_extensions import Required, TypedDict

from .api import Event, Lease, Retention, SeqRange, Session, Settings

GetToken: TypeAlias = Callable[[], str | Awaitable[str]]

BlobSource: TypeAlias = (
    bytes | bytearray | memoryview | str | os.PathLike[str] | IO[bytes] | Iterable[bytes] | AsyncIterable[bytes]
)
"""A `str` is the content, stored as UTF-8. Name a file with a `Path`."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Retry:
    """Pauses double, with jitter, on top of any `Retry-After`. They are in seconds."""

    attempts: int = 6
    min_delay: float = 0.2
    max_delay: float = 5.0


class NewEvent(TypedDict, total=False):
    """Give `data` as a value, or `raw` as JSON text that is stored exactly as written, or `data_blob`."""

    type: Required[str]
    data: Any
    raw: str
    data_blob: str
    role: str | None
    id: str | None
    system: bool | None
    time: str | None
    blobs: Sequence[str] | None


class LeaseOptions(TypedDict, total=False):
    """`api.LeaseAcquireFields`, except that `holder` may be left out."""

    principal: str | None
    holder: str | None
    """Who is writing. Other writers and readers see it. By default, `python-` and a random id."""
    ttl_seconds: int | None
    force: bool | None
    exclusive: bool | None
    create: Settings | None


@dataclass(frozen=True, kw_only=True, slots=True)
class History:
    availability: Literal["retained", "partial", "aged_out", "unknown"]
    """Only `retained` means that nothing is missing. With `unknown`, `messages` is empty and proves nothing."""
    reason: str | None
    missing: SeqRange | None
    title: str | None
    session_started_at: str | None
    retention: Retention
    redactions: int
    messages: list[Event]
    next_cursor: str | None
    has_more: bool
    """True only if `limit` cut it short."""


@dataclass(frozen=True, kw_only=True, slots=True)
class BlobPiece:
    data: bytes
    size: int
    """Of the whole blob, whatever range was asked for."""
    content_type: str


@dataclass(frozen=True, kw_only=True, slots=True)
class CaughtUpFrame:
    """The backlog is over. It comes again after each reconnection."""

    ref: str
    title: str | None
    session_id: str | None
    generation: int | None
    last_reset: str | None = None
    availability: Literal["retained", "partial", "aged_out", "unknown"]
    reason: str | None
    missing: SeqRange | None
    erased_through_seq: int | None = None
    session_started_at: str | None
    retention: Retention
    redactions: int
    next_cursor: str | None


@dataclass(frozen=True, kw_only=True, slots=True)
class DraftFrame:
    epoch: int
    first_index: int
    chunks: list[Any]
    raw: list[str] | None = None


@dataclass(frozen=True, kw_only=True, slots=True)
class LeaseFrame:
    lease: Lease | None
    reason: str | None
    """Why the last lease ended."""


@dataclass(frozen=True, kw_only=True, slots=True)
class RolledFrame:
    session_id: str
    generation: int
    reason: str | None


@dataclass(frozen=True, kw_only=True, slots=True)
class RedactedFrame:
    seqs: list[int]


@dataclass(frozen=True, kw_only=True, slots=True)
class ChangedFrame:
    """These members of the session's view are out of date."""

    members: list[str]


Frame: TypeAlias = Event | CaughtUpFrame | DraftFrame | LeaseFrame | RolledFrame | RedactedFrame | ChangedFrame


@dataclass(frozen=True, kw_only=True, slots=True)
class ExportedBlob:
    """One part of a blob. The parts come in order, and one that is `lost` has no content."""

    ref: str
    blob: str
    offset: int
    lost: bool = False
    bytes: int | None = None
    content_type: str | None = None
    data: str | None = None
    """In base64."""


@dataclass(frozen=True, kw_only=True, slots=True)
class ExportRecord:
    line: str
    """Its NDJSON line, without the line break."""
    item: Session | Event | ExportedBlob
    hidden_events: int = 0
    """Of a session: events that are stored but outside the window, and so not in the export."""
