"""Turns answers into their types. What does not fit is a `BadResponse`, so a proxy's 200 cannot pass for the API's."""

from collections.abc import Callable
from dataclasses import MISSING, fields, is_dataclass, replace
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, cast, get_args, get_origin, get_type_hints

from ..api import Draft, Event
from ..errors import BadResponse
from ..types import DraftFrame
from .json_text import child_texts, member_text, parse

T = TypeVar("T")
Chunks = TypeVar("Chunks", Draft, DraftFrame)
Decoder = Callable[[Any], Any]

_SCALARS: dict[Any, Any] = {str: str, bool: bool, int: int, float: (int, float)}


def parse_object(text: str) -> dict[str, Any]:
    try:
        value = parse(text)
    except ValueError as error:
        raise BadResponse("The answer is not JSON") from error
    if not isinstance(value, dict):
        raise BadResponse("The answer is not a JSON object")
    return value


def structure(kind: type[T], value: object) -> T:
    """A newer server's members are left out, and its values of an enumeration are passed on."""
    try:
        return cast(T, _decoder(cast(Any, kind))(value))
    except TypeError as error:
        raise BadResponse(f"The answer is not the API's {kind.__name__}: {error}") from error


def decode(kind: type[T], text: str) -> T:
    return structure(kind, parse_object(text))


def with_raw(event: Event, text: str) -> Event:
    return replace(event, raw=member_text(text, "data"))


def decode_chunks(kind: type[Chunks], text: str, raw: bool) -> Chunks:
    chunks = decode(kind, text)
    return replace(chunks, raw=child_texts(member_text(text, "chunks"))) if raw else chunks


def kinds_of(union: Any) -> dict[str, Any]:
    """The classes of a union, by the value of their `kind`."""
    return {get_args(get_type_hints(choice)["kind"])[0]: choice for choice in get_args(union)}


@cache
def _decoder(hint: Any) -> Decoder:
    origin, arguments = get_origin(hint), get_args(hint)
    if hint is Any:
        return lambda value: value
    if origin is Literal:
        return _decoder(cast(Any, type(arguments[0])))
    if origin in (Union, UnionType):
        return _union_decoder(hint)
    if origin is list:
        item = _decoder(arguments[0])
        return lambda value: [item(each) for each in _checked(list, value)]
    if is_dataclass(hint):
        return _dataclass_decoder(hint)
    expected = _SCALARS.get(hint, dict)
    return lambda value: _checked(expected, value)


def _union_decoder(hint: Any) -> Decoder:
    choices = [choice for choice in get_args(hint) if choice is not NoneType]
    # Among several classes, the caller chooses with `kinds_of`.
    present = _decoder(choices[0] if len(choices) == 1 else Any)
    return lambda value: None if value is None else present(value)


def _dataclass_decoder(kind: Any) -> Decoder:
    members = {name: _decoder(hint) for name, hint in get_type_hints(kind).items()}
    required = {field.name for field in fields(kind) if field.default is MISSING}

    def decode_members(value: Any) -> Any:
        if absent := required - _checked(dict, value).keys():
            raise TypeError(f"it has no {min(absent)}")
        return kind(**{name: members[name](member) for name, member in value.items() if name in members})

    return decode_members


def _checked(expected: Any, value: Any) -> Any:
    if not isinstance(value, expected):
        raise TypeError(f"it has an unexpected {type(value).__name__}")
    return value
