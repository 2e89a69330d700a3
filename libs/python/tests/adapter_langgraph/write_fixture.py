"""Writes this adapter's part of the release's data set, for `npm run fixtures`."""

from adapter_langgraph.graphs import REF, agent, chain, echo, put, refund, say
from langgraph.types import interrupt
from support.stored import save_sessions

from sessionlog.adapters.langgraph import _events


def test_writes_the_data_set(saver, log):
    say(agent(saver, refund), "Where is it?")
    say(chain(saver, echo), "oops", config={"configurable": {"thread_id": "t"}, "metadata": {"run_id": "oops"}})
    saver.delete_for_runs(["oops"])
    say(chain(saver, lambda _: {"messages": [("ai", interrupt("Sure?"))]}), "ask")
    put(saver, {"long": "note " * 100, "bytes": b"\0\xff", "set": {1}}, {"configurable": {"thread_id": "values"}})

    assert save_sessions(log, "langgraph", REF, "langgraph/values") == {*_events.MIRRORED, _events.VALUE, _events.HEAD}
