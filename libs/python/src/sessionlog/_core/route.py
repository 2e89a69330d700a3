"""Puts an operation's fields into the path, the query, the headers and the body."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from ..errors import InvalidRequest
from .json_text import dump, with_member

Fields = Mapping[str, Any]

_HEADERS = {"idempotency_key": "idempotency-key", "if_match": "if-match"}


@dataclass(frozen=True, slots=True)
class Items:
    """A list whose items are JSON text already."""

    texts: Iterable[bytes]


@dataclass(frozen=True, slots=True)
class Located:
    method: str
    target: str
    headers: dict[str, str]
    body: bytes | None


@dataclass(frozen=True, slots=True)
class Route:
    method: str
    path: str
    query: tuple[str, ...] = ()
    """Fields that go in the query although the request has a body."""
    once: bool = False
    """Repeating it after an unknown outcome could do it twice, or refuse the caller for its own first try."""
    min_timeout: float = 0
    """How long the server may work on it, where that is longer than a client commonly waits."""

    def locate(self, given: Fields) -> Located:
        fields = dict(given)
        path = re.sub(r"\{(\w+)\}", lambda match: _segment(match[1], fields.pop(match[1], None)), self.path)
        headers = {
            header: header_value(name, value)
            for name, header in _HEADERS.items()
            if (value := fields.pop(name, None)) is not None
        }
        has_body = self.method in ("POST", "PUT", "PATCH")
        in_query = [name for name in fields if name in self.query or not has_body]
        query = "&".join(pair for name in in_query for pair in _parameters(name, fields.pop(name)))
        if has_body:
            headers["content-type"] = "application/json"
        return Located(self.method, f"{path}?{query}" if query else path, headers, _body(fields) if has_body else None)


def header_value(name: str, value: object) -> str:
    """Left to httpx, a bad value would look like a network error, and a token would be quoted in its message."""
    if isinstance(value, str) and re.fullmatch(r"[!-~]+", value):
        return value
    raise InvalidRequest(f"{name} must be visible ASCII, and not empty")


def _body(fields: Fields) -> bytes:
    body = dump({name: value for name, value in fields.items() if not isinstance(value, Items)}, "The request")
    for name, value in fields.items():
        if isinstance(value, Items):
            body = with_member(body, name, b"[%b]" % b",".join(value.texts))
    return body


def _segment(name: str, value: object) -> str:
    # A URL resolves these away, escaped or not, and the request would reach another route.
    if not isinstance(value, str) or value in ("", ".", ".."):
        raise InvalidRequest(f'{name} must be a string other than "", "." and ".."')
    return _escape(name, value)


def _parameters(name: str, value: object) -> list[str]:
    if value is None:
        return []
    # An iterator would be used up by the first try.
    values = list(value) if isinstance(value, Collection) and not isinstance(value, str | bytes) else [value]
    # An empty list would disappear, and a filter that allows nothing would allow everything.
    if not values:
        raise InvalidRequest(f"{name} must not be an empty list")
    return [f"{_escape(name, name)}={_escape(name, each)}" for each in values]


def _escape(name: str, value: object) -> str:
    if not isinstance(value, str | int | float):
        raise InvalidRequest(f"{name} cannot be a {type(value).__name__}")
    try:
        return quote(value if isinstance(value, str) else dump(value, name).decode(), safe="")
    except UnicodeEncodeError as error:
        raise InvalidRequest(f"{name} must be well-formed Unicode") from error
