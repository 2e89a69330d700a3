"""Each scenario must go as it does with LangGraph's own `InMemorySaver`, down to every checkpoint of its history."""

import asyncio
import operator
import re
import sys
from typing import Annotated, TypedDict

import pytest
from adapter_langgraph.graphs import REF, THREAD, agent, chain, echo, refund, say, texts_of
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint, task
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.types import Command, Overwrite, Send, interrupt
from support.damage import events_of, shown

from sessionlog.adapters.langgraph import SessionlogSaver

RANDOM_ID = re.compile(r", id='[^']*'|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{32}")


def values_of(found):
    """With its pairs as lists, which is all that LangGraph's serializer has."""
    serde = InMemorySaver.serde
    return serde.loads_typed(serde.dumps_typed(sorted(found.checkpoint["channel_values"].items())))


def history_of(saver):
    """Of all namespaces. Whether a message has its id yet depends on a race between the reducer and the saver."""
    return sorted(
        RANDOM_ID.sub("", repr((it.config, values_of(it), it.metadata)))
        + str(sorted(channel for _, channel, _ in it.pending_writes))
        for it in saver.list(THREAD)
    )


def approval(open_saver):
    def refund(order: str):
        """Refunds an order."""
        return f"{interrupt('Refund?')} {interrupt('Really?')}"

    asked = [say(agent(open_saver(), refund), "Refund me")["__interrupt__"][0].value]
    asked.append(agent(open_saver(), refund).invoke(Command(resume="yes"), THREAD)["__interrupt__"][0].value)
    agent(open_saver(), refund).invoke(Command(resume="really"), THREAD)
    assert asked == ["Refund?", "Really?"]
    assert texts_of(agent(open_saver(), refund)) == ["Refund me", "", "yes really", "It is on its way."]


def interrupt_in_subgraph(open_saver):
    def graph():
        inner = chain(None, echo, lambda _: {"messages": [AIMessage(interrupt("Name?"))]})
        return chain(open_saver(), chain(None, inner), echo)

    say(graph(), "Hi")
    inner = graph().get_state(THREAD, subgraphs=True).tasks[0].state.tasks[0].state
    assert [message.content for message in inner.values["messages"]] == ["Hi", "Re: Hi"]
    graph().invoke(Command(resume="Ada"), THREAD)
    assert texts_of(graph()) == ["Hi", "Re: Hi", "Ada", "Re: Ada"]


def time_travel(open_saver):
    graph = chain(open_saver(), echo)
    say(graph, "a", "b", "c", "d")
    end = graph.get_state(THREAD).config
    asked = next(state for state in graph.get_state_history(THREAD) if len(state.values["messages"]) == 5)

    graph = chain(open_saver(), echo)
    edit = HumanMessage("x", id=asked.values["messages"][-1].id)
    graph.invoke(None, graph.update_state(asked.config, {"messages": [edit]}))
    assert texts_of(graph) == ["a", "Re: a", "b", "Re: b", "x", "Re: x"]
    graph.invoke(None, graph.update_state(asked.config, None, as_node="__copy__"))
    assert texts_of(graph) == ["a", "Re: a", "b", "Re: b", "c", "Re: c"]
    assert texts_of(chain(open_saver(), echo), end)[-2:] == ["d", "Re: d"]


def failure_beside_finished_tasks(open_saver):
    class State(MessagesState):
        done: Annotated[list, operator.add]

    runs = []

    def work(job):
        runs.append(job["name"])
        if runs.count("c") == 1 and job["name"] == "c":
            raise RuntimeError("Once")
        return {"done": [job["name"] + job["messages"][0].content]}

    builder = StateGraph(State).add_node(work)
    builder.add_conditional_edges(START, lambda state: [Send("work", {"name": name, **state}) for name in "abc"])
    with pytest.raises(RuntimeError, match="Once"):
        say(builder.compile(checkpointer=open_saver()), "!", config={**THREAD, "max_concurrency": 1})
    assert builder.compile(checkpointer=open_saver()).invoke(None, THREAD)["done"] == ["a!", "b!", "c!"]
    assert runs == ["a", "b", "c", "c"]


def removals_and_overwrites(open_saver):
    def summarise(state):
        return {"messages": [RemoveMessage(REMOVE_ALL_MESSAGES), AIMessage("Summary"), *state["messages"][-2:]]}

    say(chain(open_saver(), echo, summarise), "a", "b", durability="exit")
    assert texts_of(chain(open_saver(), echo)) == ["Summary", "b", "Re: b"]
    say(chain(open_saver(), lambda state: {"messages": Overwrite(state["messages"][:0:-1])}), "c")
    assert texts_of(chain(open_saver(), echo)) == ["c", "Re: b", "b"]


def messages_without_ids(open_saver):
    class State(TypedDict):
        messages: Annotated[list, operator.add]

    yes, fine = {"role": "user", "content": "yes"}, {"role": "assistant", "content": "Fine"}
    for _ in range(3):
        result = chain(open_saver(), lambda _: {"messages": [fine]}, state=State).invoke({"messages": [yes]}, THREAD)
    assert result == {"messages": [yes, fine] * 3}


def functional_api(open_saver):
    @task
    def double(number):
        return 2 * number

    def add_up(number, *, previous):
        return (previous or 0) + double(number).result() + interrupt("More?")

    for number, more, total in [(1, 10, 12), (2, 100, 116)]:
        entrypoint(open_saver())(add_up).invoke(number, THREAD)
        assert entrypoint(open_saver())(add_up).invoke(Command(resume=more), THREAD) == total


@pytest.mark.parametrize(
    "scenario",
    [
        approval,
        interrupt_in_subgraph,
        time_travel,
        failure_beside_finished_tasks,
        removals_and_overwrites,
        messages_without_ids,
        functional_api,
    ],
)
def test_goes_as_in_memory(scenario, elsewhere):
    memory = InMemorySaver()
    scenario(lambda: memory)
    scenario(elsewhere)

    assert history_of(elsewhere()) == history_of(memory)


@pytest.mark.anyio
@pytest.mark.skipif(sys.version_info < (3, 11), reason="LangGraph has no `interrupt` in async runs there")
@pytest.mark.parametrize("is_async", [False, True])
async def test_either_client_serves_async_runs(log, is_async):
    saver = SessionlogSaver(log.aio if is_async else log)
    graph = chain(saver, chain(None, lambda _: {"messages": [AIMessage(interrupt("Name?"))]}), echo)

    async def converse(name):
        config = {"configurable": {"thread_id": name}}
        await graph.ainvoke({"messages": "Hi"}, config)
        await graph.ainvoke(Command(resume=name), config)
        return [len(state.values["messages"]) async for state in graph.aget_state_history(config)]

    assert await asyncio.gather(converse("t"), converse("u")) == [[3, 2, 1, 0]] * 2
    assert texts_of(graph) == ["Hi", "t", "Re: t"]
    await saver.acopy_thread("t", "copy")
    await saver.adelete_thread("t")
    await saver.aprune(["u"])
    await saver.adelete_for_runs(["none"])
    threads = [it.config["configurable"]["thread_id"] async for it in saver.alist(None)]
    assert (threads.count("t"), threads.count("u"), threads.count("copy")) == (0, 2, 7)


@pytest.mark.anyio
async def test_a_blocking_call_on_the_loop_does_not_wait_for_the_loop(saver):
    graph = chain(saver, echo)
    async for _ in graph.astream({"messages": "Hi"}, THREAD):
        graph.update_state(THREAD, {"messages": "Aside"}, as_node="step0")

    assert "Aside" in [message.content for it in graph.get_state_history(THREAD) for message in it.values["messages"]]


def test_each_message_shows_once_in_previews_and_search(saver, log):
    graph = agent(saver, refund)
    say(graph, "Refund my way", durability="sync")
    graph.invoke({"messages": [{"role": "user", "content": "Refund my way"}]}, THREAD, durability="sync")

    turn = [("user", "Refund my way"), ("assistant", "It is on its way.")]
    assert shown(log, REF, "way") == (turn[1], turn * 2)
    assert [it.role for it in events_of(log, REF, type="message")] == ["user", "assistant", "tool", "assistant"] * 2
