"""JSON that keeps large integers, NUL and lone surrogates, and the source text of values."""

import json
import re
from decimal import Decimal
from typing import Any, NoReturn

from ..errors import InvalidRequest

_BETWEEN_VALUES = re.compile(r"[ \t\r\n,:]*")


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


def _integer(digits: str) -> int | Decimal:
    try:
        return int(digits)
    except ValueError:
        return Decimal(digits)


_plain = json.JSONDecoder(parse_constant=_refuse_constant)
_of_any_length = json.JSONDecoder(parse_constant=_refuse_constant, parse_int=_integer)


def parse(text: str) -> Any:
    """Raises `ValueError` for what is not JSON."""
    try:
        return _plain.decode(text)
    except ValueError:
        # Python refuses an integer of over 4,300 digits, and one such event must not make its session unreadable.
        return _of_any_length.decode(text)


def dump(value: object, field: str) -> bytes:
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidRequest(f"{field} cannot be written as JSON: {error}") from error
    # UTF-8 cannot carry a lone surrogate, and Python's escape for one is also JSON's.
    return text.encode(errors="backslashreplace")


def check_raw(raw: object, field: str) -> bytes:
    """Spliced in unchecked, `1,"system":true` would become fields of the event."""
    if not isinstance(raw, str):
        raise InvalidRequest(f"{field} must be the text of one JSON value")
    try:
        parse(raw)
        return raw.encode()
    except UnicodeEncodeError as error:
        raise InvalidRequest(f"{field} holds a lone surrogate: write it as a \\u escape") from error
    except (ValueError, RecursionError) as error:
        raise InvalidRequest(f"{field} must be the text of one JSON value: {error}") from error


def with_member(text: bytes, name: str, value: bytes) -> bytes:
    """Adds a member, given as JSON text, to the text of an object."""
    return b'%b%b"%b":%b}' % (text[:-1], b"" if text == b"{}" else b",", name.encode(), value)


def child_texts(container: str) -> list[str]:
    """The text of each element of a valid array. An object gives its names and values in turn."""
    container = container.strip()
    children: list[str] = []
    end = 1
    while (gap := _BETWEEN_VALUES.match(container, end)) and gap.end() < len(container) - 1:
        _, end = _of_any_length.raw_decode(container, gap.end())
        children.append(container[gap.end() : end])
    return children


def member_text(text: str, name: str) -> str:
    """The text of a member of a valid object."""
    children = child_texts(text)
    members: dict[str, str] = dict(zip(map(parse, children[::2]), children[1::2], strict=True))
    return members[name]
