"""Takes the messages out of a value, and puts them back."""

import copy
import dataclasses
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from langgraph.types import Send
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from .forms import is_message

# Messages lie near the top: in an input, a `Send`, an `Overwrite`.
MAX_DEPTH = 8

# The keys, attributes and indexes that lead to where messages were. If it ends in an index, a row of them began there
# in a list. Otherwise one stood there alone.
Path = list[str | int]


def take_messages(channel: str, value: Any) -> tuple[Any, list[Path], list[list[Any]]]:
    """Gives the value without its messages, and a list of them for each path. The original stays as it is."""
    paths: list[Path] = []
    lists: list[list[Any]] = []

    def visit(item: Any, path: Path, shorthand: bool) -> Any:
        if type(item) is not list and is_message(item, shorthand=shorthand):
            paths.append(path)
            lists.append([item])
            return None
        if len(path) >= MAX_DEPTH:
            return item
        before = len(paths)
        rest = in_list(item, path, shorthand) if type(item) is list else in_members(item, path, shorthand)
        return rest if len(paths) > before else item

    def in_list(items: list[Any], path: Path, shorthand: bool) -> list[Any]:
        rest: list[Any] = []
        for are_messages, row in groupby(enumerate(items), lambda pair: is_message(pair[1], shorthand=shorthand)):
            members = list(row)
            if are_messages:
                paths.append([*path, members[0][0]])
                lists.append([message for _, message in members])
            else:
                rest.extend(visit(member, [*path, index], False) for index, member in members)
        return rest

    def in_members(item: Any, path: Path, shorthand: bool) -> Any:
        changed = {}
        for name, member in _members_of(item):
            is_input = channel == "__start__" and not path and name == "messages"
            is_overwrite = shorthand and name in ("value", "__overwrite__")
            # A model would not take `None` in the place of a message.
            if isinstance(item, BaseModel) and is_message(member, shorthand=is_input):
                continue
            rest = visit(member, [*path, name], is_input or is_overwrite)
            if rest is not member:
                changed[name] = rest
        hollow = copy.copy(item) if changed else item
        for name, rest in changed.items():
            _set(hollow, name, rest)
        return hollow

    return visit(value, [], channel == "messages"), paths, lists


def stands_alone(path: Path) -> bool:
    return not path or isinstance(path[-1], str)


def put_messages(rest: Any, paths: Sequence[Path], lists: Sequence[Sequence[Any]]) -> Any:
    """Undoes `take_messages`, changing `rest`. A `None` in a list is a message that is left out."""
    filled: list[list[Any]] = []
    left_out = object()
    for path, messages in zip(paths, lists, strict=True):
        if not path:
            return messages[0]
        parent = rest
        for step in path[:-1]:
            parent = parent[step] if isinstance(step, int) or isinstance(parent, dict) else getattr(parent, step)
        last = path[-1]
        if isinstance(last, str):
            _set(parent, last, messages[0])
        else:
            # Those that are left out keep their places for now, since the later paths count them.
            parent[last:last] = [left_out if message is None else message for message in messages]
            filled.append(parent)
    for items in filled:
        items[:] = [item for item in items if item is not left_out]
    return rest


def _members_of(item: Any) -> list[tuple[str, Any]]:
    """None of an object that runs code when it is loaded, which might not do without its messages."""
    if type(item) is dict:
        return [(key, member) for key, member in item.items() if type(key) is str]
    names: list[str] = []
    if isinstance(item, Send):
        names = ["arg"]
    elif isinstance(item, BaseModel):
        model, checks = type(item), item.__pydantic_decorators__
        if not (checks.field_validators or checks.model_validators or model.__pydantic_post_init__):
            names = [name for name, field in model.model_fields.items() if _is_kept_as_given(field)]
    elif dataclasses.is_dataclass(item) and not isinstance(item, type) and not hasattr(item, "__post_init__"):
        names = [field.name for field in dataclasses.fields(item)]
    return [(name, getattr(item, name, None)) for name in names]


def _is_kept_as_given(field: FieldInfo) -> bool:
    """Of its annotations, a reducer means nothing to Pydantic, and a validator or a serializer has this method."""
    return not field.exclude and not any(hasattr(it, "__get_pydantic_core_schema__") for it in field.metadata)


def _set(parent: Any, name: str, value: Any) -> None:
    if isinstance(parent, dict):
        parent[name] = value
    else:
        # It may be frozen.
        object.__setattr__(parent, name, value)
