import pytest
from adapter_langgraph.graphs import REF, THREAD, agent, chain, echo, put, refund, say, texts_of, values_at
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from support import then_forward
from support.damage import events_of, raises_fault, redact_text

from sessionlog.adapters.langgraph import SessionlogSaver


def test_a_message_is_in_one_event_and_leaves_every_checkpoint(saver, log):
    graph = chain(saver, lambda _: {"messages": [AIMessage("Noted")]})
    say(graph, "Hi", "It is hunter2", "Bye")

    assert len(redact_text(log, REF, "hunter2")) == 1
    assert "hunter2" not in repr(list(saver.list(THREAD)))
    assert len(list(saver.list(THREAD))) == 9
    say(graph, "More")
    assert texts_of(graph) == ["Hi", "Noted", "Noted", "Bye", "Noted", "More", "Noted"]


@pytest.mark.parametrize(
    ("text", "left"), [("A-17", ["[redacted]", "Refunded to card 4111"]), ("card 4111", ["", "[redacted]"])]
)
def test_half_of_a_tool_call_gets_a_stand_in(saver, log, text, left):
    graph = agent(saver, refund)
    say(graph, "Refund me")
    redact_text(log, REF, text)
    _, call, result, *_ = say(graph, "And again")["messages"]

    assert [call.content, result.content] == left == texts_of(graph)[1:3]
    assert [it["id"] for it in call.tool_calls] == [result.tool_call_id] == ["call1"]
    assert len(events_of(log, REF, type="message")) == 8


def test_pending_writes_stay_usable(saver, log):
    call = AIMessage("", id="2", tool_calls=[{"name": "f", "args": {}, "id": "c"}])
    config = put(saver, {"messages": [HumanMessage("secret", id="1"), call], "last": HumanMessage("secret", id="1")})
    saver.put_writes(config, [("messages", [{"role": "tool", "content": "secret", "tool_call_id": "c"}])], "a")
    saver.put_writes(config, [("messages", [RemoveMessage("1"), RemoveMessage("2")])], "b")
    saver.put_writes(config, [("x", "secret")], "c")
    saver.put_writes(config, [("x", "secret " * 100), ("y", 1)], "d")
    redact_text(log, REF, "secret")

    (_, _, [result]), removals = saver.get_tuple(config).pending_writes
    assert (result.content, result.tool_call_id) == ("[redacted]", "c")
    assert removals == ("b", "messages", [RemoveMessage("2")])
    assert values_at(saver)["last"].content == "[redacted]"


@pytest.mark.parametrize("notes", ["secret", "secret " * 100], ids=["in the checkpoint", "in an event"])
def test_a_checkpoint_that_has_lost_a_value_raises(saver, log, notes):
    first = put(saver, {"notes": "clean"})
    put(saver, {"notes": notes}, first)
    values_at(saver)
    redact_text(log, REF, "secret")

    with raises_fault("redacted"):
        saver.get_tuple(THREAD)
    assert [it.config for it in saver.list(THREAD)] == [first]
    put(saver, values_at(saver, first), first)
    assert values_at(saver) == {"notes": "clean"}


def test_state_that_is_built_from_writes_cannot_do_without_one(saver, log):
    config = put(saver, counters_since_delta_snapshot={"notes": [1, 1]})
    saver.put_writes(config, [("notes", "secret")], "task")
    redact_text(log, REF, "secret")

    with raises_fault("redacted"):
        saver.get_tuple(config)


def test_a_thread_goes_on_from_before_a_redacted_list(saver, log):
    graph = chain(saver, echo)
    say(graph, "a", "b")
    earlier = graph.get_state(THREAD).config
    say(graph, "c")
    redact_text(log, REF, "", type="langgraph.list")

    with raises_fault("redacted"):
        texts_of(graph)
    say(graph, "d", config=earlier)
    assert texts_of(graph)[::2] == ["a", "b", "d"]


def test_a_read_that_a_redaction_overtakes_starts_again(proxied, proxy, log):
    saver = SessionlogSaver(proxied)
    put(saver, {"messages": ["secret"], "notes": "long " * 100})
    rule = proxy.fail("GET .*langgraph.value", then_forward(lambda: redact_text(log, REF, "secret")))

    assert (values_at(saver)["messages"], rule.hits) == ([], 1)


def test_a_list_serves_nothing_that_was_redacted_since_it_began(saver, log):
    put(saver, {"messages": ["secret"]}, put(saver, {"messages": ["secret"]}))
    tuples = saver.list(THREAD)
    next(tuples)
    redact_text(log, REF, "secret")

    with raises_fault("changed"):
        next(tuples)
