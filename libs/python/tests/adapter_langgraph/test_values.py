import datetime
import decimal
import enum
import random
from dataclasses import dataclass
from typing import Annotated

import pytest
from adapter_langgraph.graphs import REF, THREAD, chain, echo, put, say, texts_of, values_at
from langchain_core.messages import (
    AIMessage,
    AIMessageChunk,
    AnyMessage,
    ChatMessage,
    HumanMessage,
    RemoveMessage,
    ToolMessage,
)
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.graph import add_messages
from langgraph.types import Overwrite, Send
from pydantic import AfterValidator, BaseModel
from support.damage import events_of, shown

import sessionlog

MIB = 1024 * 1024
HI = HumanMessage("Hi", id="1")


class Colour(str, enum.Enum):
    RED = "red"


class CitedMessage(AIMessage):
    source: str


class ModelState(BaseModel):
    messages: Annotated[list[AnyMessage], add_messages]
    first: HumanMessage | None = None


class Greeted(BaseModel):
    messages: Annotated[list[AnyMessage], AfterValidator(lambda messages: messages or [HI])]


@dataclass(frozen=True)
class Frozen:
    messages: list


@dataclass
class Checked:
    messages: list

    def __post_init__(self):
        assert self.messages


class Scrambler:
    """A cipher whose output differs each time, as a real one's does."""

    def encrypt(self, plaintext):
        key = random.randrange(1, 256)
        return "xor", bytes([key, *(byte ^ key for byte in plaintext)])

    def decrypt(self, _, ciphertext):
        return bytes(byte ^ ciphertext[0] for byte in ciphertext[1:])


VALUES = {
    "scalars": [None, True, 1, 1.0, float("inf"), 2**63, "nul\0", b"\xff", Colour.RED],
    "none": None,
    "objects": {1: {"a"}, "at": datetime.date(2030, 1, 2), "price": decimal.Decimal("1.10")},
    "like_a_record": {"key": "k", "lists": [["k"]], "json": 1},
    "messages": ["Hi", ("user", "Hi"), ["ai", "Hi"], {"role": "user", "content": "Hi", "kind": "mine"}, HI, HI],
    "classes": [
        AIMessage([{"type": "text", "text": "Look"}], tool_calls=[{"name": "f", "args": {"n": 1}, "id": "c"}]),
        ToolMessage("Done", tool_call_id="c", status="error", artifact=b"\0\xff"),
        AIMessageChunk("Par"),
        ChatMessage("Aye", role="pirate"),
        CitedMessage("Yes", source="Atlas"),
    ],
    "alone": HI,
    "mixed": [HI, RemoveMessage("2"), HI, HI, {"inner": [0, HI], "alone": HI}, HI],
    "wrapped": [Send("node", {"messages": [HI]}), Overwrite([HI]), Frozen([HI]), Checked([HI])],
    "models": [ModelState(messages=[HI], first=HI), Greeted(messages=[HI])],
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("serde", [None, EncryptedSerializer(Scrambler())], ids=["plain", "encrypted"])
def test_values_come_back_as_they_were_and_messages_are_stored_once(elsewhere, log, serde):
    before = repr(VALUES)
    config = put(elsewhere(serde=serde), VALUES)
    messages = len(events_of(log, REF, type=["message", "langgraph.variant"]))
    elsewhere(serde=serde).put_writes(config, list(VALUES.items()), "task")

    found = elsewhere(serde=serde).get_tuple(THREAD)
    assert found.checkpoint["channel_values"] == VALUES
    assert repr(found.checkpoint["channel_values"]["scalars"]) == repr(VALUES["scalars"])
    assert {channel: value for _, channel, value in found.pending_writes} == VALUES
    assert repr(VALUES) == before
    assert len(events_of(log, REF, type=["message", "langgraph.variant"])) == messages


@pytest.mark.parametrize(
    "wrap",
    [
        Overwrite,
        Frozen,
        lambda it: ModelState(messages=it),
        lambda it: [Send("node", {"state": ModelState(messages=it)})],
    ],
    ids=["overwrite", "dataclass", "model", "send"],
)
def test_messages_are_taken_out_of_what_holds_them(saver, log, wrap):
    put(saver, {"x": wrap([HumanMessage("x" * 5000)])})

    assert [event.type for event in events_of(log, REF) if len(event.raw) > 5000] == ["message"]


def test_keeps_what_msgpack_would_change_or_refuse(saver, elsewhere):
    values = {"messages": [HumanMessage("\ud800\0")], "huge": 10**30}
    put(saver, values)

    assert values_at(elsewhere()) == values


def test_keeps_json_that_is_deeper_than_the_server_takes(saver):
    deep = []
    for _ in range(130):
        deep = [deep]
    put(saver, {"deep": deep})

    assert values_at(saver) == {"deep": deep}


def test_a_caller_cannot_change_what_the_next_one_gets(saver):
    put(saver, {"messages": [HumanMessage(["Hi"])], "small": [1]})
    values_at(saver)["messages"][0].content.append("changed")
    values_at(saver)["small"].append(2)

    assert values_at(saver) == {"messages": [HumanMessage(["Hi"])], "small": [1]}


def test_an_encrypting_serializer_leaves_no_text(elsewhere, log):
    graph = chain(elsewhere(serde=EncryptedSerializer(Scrambler())), echo)
    say(graph, "secret", "secret", config={**THREAD, "metadata": {"topic": "secret"}}, durability="sync")

    assert texts_of(graph) == ["secret", "Re: secret"] * 2
    assert [event for event in events_of(log, REF) if "secret" in event.raw] == []
    assert [event.role for event in events_of(log, REF, type="message")] == ["user", "assistant"] * 2


def test_the_allowlist_decides_which_classes_are_loaded(saver, elsewhere):
    put(saver, {"messages": [CitedMessage("Yes", source="Atlas")]})
    strict = elsewhere(serde=JsonPlusSerializer(allowed_msgpack_modules=None))

    assert type(values_at(strict)["messages"][0]) is dict
    assert type(values_at(strict.with_allowlist([(__name__, "CitedMessage")]))["messages"][0]) is CitedMessage


def test_a_message_with_bytes_still_shows(saver, log):
    put(saver, {"messages": [ToolMessage("A chart", tool_call_id="c", artifact=b"\x89PNG")]})

    assert shown(log, REF, "chart") == (("tool", "A chart"), [("tool", "A chart")])


def test_a_graph_with_large_values(saver, elsewhere, log):
    class State(ModelState):
        file: bytes = b""

    text, file = "é" * 4 * MIB, random.randbytes(6 * MIB)
    say(chain(saver, lambda _: {"messages": [AIMessage(text)], "file": file}, lambda _: {}, state=State), "Hi")

    values = values_at(elsewhere())
    assert (values["messages"][1].content == text, values["file"] == file) == (True, True)
    # The message, and the file in its write and in its channel.
    assert sum(event.data_blob is not None for event in events_of(log, REF, large_data=False)) == 3


def test_a_call_may_have_any_number_of_events(saver, elsewhere):
    values = {"messages": [f"m{n}" for n in range(1100)]} | {f"channel{n}": f"{n} " * 100 for n in range(110)}
    put(saver, values)

    assert values_at(elsewhere()) == values


def test_a_value_past_the_limit_leaves_the_thread_as_it_was(saver):
    first = put(saver, {"x": "small"})

    with pytest.raises(sessionlog.TooLarge):
        put(saver, {"x": "x" * 64 * MIB}, first)
    assert values_at(saver) == {"x": "small"}


def test_lists_survive_any_edits(saver, elsewhere):
    dice, messages, stored = random.Random(22), [], []
    for step in range(25):
        messages = [*messages]
        for _ in range(dice.randrange(4)):
            messages.insert(dice.randint(0, len(messages)), HumanMessage(dice.choice("ab"), id=f"{dice.random()}"))
        if messages and step % 3 == 0:
            messages[dice.randrange(len(messages))] = dice.choice([*messages, "a"])
        if step % 8 == 7:
            messages = dice.sample(messages, len(messages) - 2)
        stored.append((put(saver, {"messages": messages}), messages))

    reader = elsewhere()
    assert [values_at(reader, config)["messages"] for config, _ in stored] == [messages for _, messages in stored]
