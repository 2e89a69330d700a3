"""Holds the client against the document that the gateway serves."""

import dataclasses
import re
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import httpx
import pytest
from typing_extensions import get_type_hints

import sessionlog
from sessionlog import api
from sessionlog._core.refusals import CLASS_OF_CODE
from sessionlog._core.routes import ROUTES

SCALARS = {"string": str, "integer": int, "number": float, "boolean": bool}


@pytest.fixture(scope="module")
def document(stack):
    return httpx.get(f"{stack.url}/openapi.json").json()


def check(schema, hint, place, optional=False):
    choices = (
        [each for each in get_args(hint) if each is not NoneType] if get_origin(hint) in (Union, UnionType) else [hint]
    )
    if "$ref" in schema:
        assert hint == getattr(api, schema["$ref"].rpartition("/")[2]) or optional, place
        return
    if hint is not Any:
        assert (NoneType in get_args(hint)) == bool(optional or schema.get("nullable")), place
    if alternatives := schema.get("oneOf") or schema.get("anyOf") or schema.get("allOf"):
        for alternative, choice in zip(alternatives, choices, strict=True):
            check(alternative, choice, place)
        return
    (hint,) = choices
    if "enum" in schema:
        assert (get_origin(hint), set(get_args(hint))) == (Literal, set(schema["enum"]) - {None}), place
    elif "properties" in schema:
        check_members(schema, hint, place)
    elif schema.get("type") in ("array", "object"):
        check(schema.get("items") or schema.get("additionalProperties") or {}, get_args(hint)[-1], f"{place}[]")
    else:
        assert hint is SCALARS.get(schema.get("type"), Any), place


def check_members(schema, kind, place):
    hints = {name: hint for name, hint in get_type_hints(kind).items() if name != "raw"}
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else []
    required = {field.name for field in fields if field.default is dataclasses.MISSING}
    assert (set(hints), required) == (set(schema["properties"]), set(schema.get("required", []))), place
    for name, member in schema["properties"].items():
        check(member, hints[name], f"{place}.{name}", optional=bool(fields) and name not in required)


def test_every_schema_has_its_type(document):
    assert len(document["components"]["schemas"]) > 20
    for name, schema in document["components"]["schemas"].items():
        check(schema, getattr(api, name), name)


def test_a_caught_up_frame_is_a_page_without_its_events(document):
    members = set(document["components"]["schemas"]["EventPage"]["properties"])
    assert set(get_type_hints(sessionlog.CaughtUpFrame)) == members - {"events", "has_more"}


def test_every_route_is_called(document):
    served = {
        (method.upper(), path) for path, item in document["paths"].items() for method in item if path[:3] == "/v1"
    }
    assert {(route.method, route.path) for route in ROUTES.values()} == served

    core = Path(sessionlog.__file__).with_name("_core")
    source = "".join(file.read_text() for file in core.glob("*.py") if file.name != "routes.py")
    # The name of this one is put together.
    assert {name for name in ROUTES if f'"{name}"' not in source} == {"messages.read"}


def test_every_code_has_an_exception_of_its_own(document):
    for code in document["components"]["schemas"]["Problem"]["properties"]["code"]["enum"]:
        assert code == getattr(sessionlog, CLASS_OF_CODE[code].__name__).CODE


@pytest.mark.parametrize("name", ["Client", "Admin", "Run", "Writer", "DraftWriter"])
def test_both_styles_have_the_same_methods(name):
    def methods(kind):
        return {each for each in dir(kind) if not re.match("_|a?close$|aio$|sync$", each)}

    assert methods(getattr(sessionlog, name)) == methods(getattr(sessionlog, f"Async{name}"))
