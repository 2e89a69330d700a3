"""`GROWTH_TURNS=200 pytest -s` gives the figures of the docs."""

import os

import pytest
from adapter_langgraph.graphs import REF, chain, say
from langchain_core.messages import AIMessage, RemoveMessage
from support.damage import events_of

from sessionlog.adapters.langgraph import SessionlogSaver

TURNS = int(os.environ.get("GROWTH_TURNS", "16"))
CHARS = 1_000


def text(label, turn):
    return f"{label} {turn} ".ljust(CHARS, "x")


def answer(state):
    return {"messages": [AIMessage(text("answer", state["messages"][-1].content[:20]))]}


def edit_and_remove(state):
    question = state["messages"][-1]
    middle = state["messages"][len(state["messages"]) // 2]
    changes = [middle.model_copy(update={"content": text("edit", question.id)})]
    changes += [RemoveMessage(state["messages"][0].id)] if len(state["messages"]) > 4 else []
    return {"messages": [*changes, *answer(state)["messages"]]}


@pytest.mark.parametrize(
    ("node", "messages_per_turn", "most"),
    [(answer, 2, 2.6), (edit_and_remove, 3, 2.3), (chain(None, answer), 2, 3.9)],
    ids=["plain", "edits", "subgraph"],
)
def test_a_thread_grows_linearly(saver, log, node, messages_per_turn, most):
    graph, ends = chain(saver, node), [0]
    for turn in range(TURNS):
        say(graph, text("question", turn))
        ends.append(log.get_session(REF).last_seq)

    events = events_of(log, REF)
    sizes = [len(f"{it.raw}{it.type}{it.role or ''}{it.id or ''}".encode()) for it in events]
    early, late = (sum(sizes[ends[turn - 5] : ends[turn]]) / 5 for turn in (10, TURNS))
    ratio = sum(sizes) / (TURNS * messages_per_turn * CHARS)
    print(f"\n{sum(sizes)} bytes, {ratio:.2f} times the text, {early:.0f} a turn early and {late:.0f} late")
    assert sum(event.type == "message" for event in events) == TURNS * messages_per_turn
    assert ratio < most
    assert late < 1.05 * early
    # Lists that were stored whole would grow by too little to show among the rest.
    assert max(size for size, it in zip(sizes, events, strict=True) if it.type == "langgraph.list") < 250


def test_a_turn_downloads_only_what_is_new(proxied, proxy):
    graph = chain(SessionlogSaver(proxied), answer)
    say(graph, "first")
    proxy.requests.clear()
    say(graph, "second")

    assert {"after=" in request.line for request in proxy.seen("GET .*type=message")} == {True}
