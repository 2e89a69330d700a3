import pytest
from adapter_langgraph.graphs import THREAD, chain, texts_of, values_at
from langgraph.types import Command, interrupt
from support.stored import load_sessions


@pytest.mark.parametrize("release", ["0.2.0"])
def test_resumes_a_thread_that_a_release_wrote(saver, log, release):
    load_sessions(log, "langgraph", release)
    graph = chain(saver, lambda _: {"messages": [("ai", interrupt("Sure?"))]})

    assert [it.value for it in graph.get_state(THREAD).interrupts] == ["Sure?"]
    _, call, *_ = graph.invoke(Command(resume="yes"), THREAD)["messages"]
    assert call.tool_calls == [{"name": "refund", "args": {"order": "A-17"}, "id": "call1", "type": "tool_call"}]
    assert texts_of(graph) == ["Where is it?", "", "Refunded to card 4111", "It is on its way.", "ask", "yes"]
    assert [len(it.values["messages"]) for it in graph.get_state_history(THREAD)] == [6, 5, 4, 4, 3, 2, 1, 0]
    values = values_at(saver, {"configurable": {"thread_id": "values"}})
    assert values == {"long": "note " * 100, "bytes": b"\0\xff", "set": {1}}
