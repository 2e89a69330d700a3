import asyncio
import math
from concurrent.futures import ThreadPoolExecutor

import pytest
from adapter_langgraph.graphs import REF, THREAD, chain, echo, put, say, texts_of, values_at
from langchain_core.messages import AIMessage, HumanMessage
from support import answer, drop_answer, drop_request, eventually, hang, then_forward
from support.damage import age_out, events_of, lose_start, raises_fault, reset_by_timer

import sessionlog
from sessionlog.adapters.langgraph import SessionlogSaver

TRIES = sessionlog.Retry().attempts


@pytest.fixture
def saver(proxied):
    return SessionlogSaver(proxied)


@pytest.mark.parametrize("is_async", [False, True])
def test_a_run_that_meets_an_outage_fails_soon_and_can_be_resumed(saver, proxy, is_async):
    def step(state):
        return {"messages": [AIMessage(str(len(state["messages"])))]}

    def cut_off(state):
        eventually(lambda: texts_of(graph) == ["Go", "1"])
        if not seen:
            seen.append(len(proxy.requests))
            proxy.down()
        return step(state)

    seen = []
    graph = chain(saver, step, cut_off, *[step] * 15)
    invoke = (lambda *args: asyncio.run(graph.ainvoke(*args))) if is_async else graph.invoke
    with pytest.raises(sessionlog.Unavailable):
        invoke({"messages": "Go"}, THREAD)
    # Of the 32 writes that were left, only a few have sat out their retries.
    assert len(proxy.requests) - seen[0] <= 8 * TRIES

    proxy.heal()
    invoke(None, THREAD)
    assert texts_of(graph) == ["Go", *map(str, range(1, 18))]
    assert [state.metadata["step"] for state in graph.get_state_history(THREAD)] == list(range(17, -2, -1))


def test_an_outage_between_the_parts_of_a_call_shows_none_of_it(saver, proxy, elsewhere):
    first = put(saver, {"messages": ["Hi"]})
    values = {"messages": [f"m{n}" for n in range(1100)]}
    proxy.fail("POST", drop_request, skip=1, times=TRIES)

    with pytest.raises(sessionlog.Unavailable):
        put(saver, values, first)
    assert [it.config for it in elsewhere().list(THREAD)] == [first]
    put(saver, values, first)
    assert values_at(elsewhere()) == values


def test_a_checkpoint_whose_answers_were_lost_can_be_built_on(saver, proxy, log):
    proxy.fail("POST", drop_answer, times=TRIES)
    with pytest.raises(sessionlog.Unavailable):
        put(saver, {"messages": ["Hi"]})
    put(saver, {"messages": ["Hi", "Again"]}, saver.get_tuple(THREAD).config)

    assert len(list(saver.list(THREAD))) == len(events_of(log, REF, type="message")) == 2


@pytest.mark.anyio
async def test_cancelled_writes_hold_up_no_others(saver, proxy):
    config = put(saver)
    rule = proxy.fail("POST", hang)
    tasks = [asyncio.create_task(saver.aput_writes(config, [("x", n)], f"{n:04}")) for n in range(1000)]
    await asyncio.to_thread(eventually, lambda: rule.hits)
    for task in tasks[:-1]:
        task.cancel()
    await tasks[-1]

    assert saver.get_tuple(config).pending_writes == [("0999", "x", 999)]


def test_processes_may_write_to_one_thread_at_once(elsewhere):
    def write(name):
        saver, config, messages = elsewhere(), {"configurable": {"thread_id": "t", "checkpoint_ns": name}}, []
        for number in range(8):
            messages = [*messages, HumanMessage("same", id=str(number)), AIMessage(name, id=f"{name}{number}")]
            config = put(saver, {"messages": messages}, config)
        return config, messages

    with ThreadPoolExecutor() as pool:
        for config, messages in pool.map(write, "abc"):
            assert values_at(elsewhere(), config) == {"messages": messages}


def test_a_write_that_arrives_after_its_effect_adds_no_message(saver, log):
    first = put(saver)
    put(saver, {"messages": [AIMessage("Hi", id="1")]}, first)
    saver.put_writes(first, [("messages", [("ai", "Hi")])], "task")

    assert saver.get_tuple(first).pending_writes == [("task", "messages", [("ai", "Hi")])]
    assert len(events_of(log, REF, type="message")) == 1


def test_a_thread_that_is_deleted_under_a_run_keeps_its_state_but_not_its_ancestors(saver, elsewhere):
    def delete(_):
        eventually(lambda: texts_of(graph) == ["Hi", "Re: Hi"])
        elsewhere().delete_thread("t")

    graph = chain(saver, echo, delete)
    say(graph, "Hi", durability="sync")

    assert texts_of(graph) == ["Hi", "Re: Hi"]
    with raises_fault("partial"):
        saver.get_tuple(saver.get_tuple(THREAD).parent_config)


@pytest.mark.parametrize("remove", [lambda log: log.reset(REF), lambda log: log.erase(REF, forget=True)])
def test_a_write_that_a_removal_overtakes_is_stored_whole(saver, proxy, log, remove):
    first = put(saver, {"messages": ["Hi"]})
    proxy.fail("POST", then_forward(lambda: remove(log)))
    put(saver, {"messages": ["Hi", "Again"]}, first)

    assert values_at(saver) == {"messages": ["Hi", "Again"]}


@pytest.mark.parametrize("remove", [lambda log: log.reset(REF), lambda log: log.erase(REF)])
def test_nothing_comes_from_the_cache_once_it_is_removed(saver, log, remove):
    graph = chain(saver, echo)
    say(graph, "Old")
    remove(log)
    say(graph, "New")

    assert texts_of(graph) == ["New", "Re: New"]


def test_history_that_is_gone_is_an_error(saver, log, admin):
    graph = chain(saver, echo)
    lose_start(log, "langgraph/older")
    with raises_fault("partial"):
        say(graph, "Hi", config={"configurable": {"thread_id": "older"}})

    say(graph, "Hi")
    age_out(log, admin, REF)
    for call in (lambda: say(graph, "Again"), lambda: list(saver.list(THREAD)), lambda: saver.copy_thread("t", "u")):
        with raises_fault("aged_out"):
            call()

    admin.put_policy(retention={"message_ttl_days": None})
    eventually(lambda: log.get_session(REF).availability == "retained")
    assert texts_of(graph) == ["Hi", "Re: Hi"]
    reset_by_timer(log, REF)
    with raises_fault("timed_reset"):
        texts_of(graph)


def test_an_outage_is_not_answered_from_the_cache(saver, proxy):
    put(saver, {"x": 1})
    values_at(saver)
    proxy.down()

    with pytest.raises(sessionlog.Unavailable):
        values_at(saver)


def test_a_not_found_from_a_proxy_is_no_delete(saver, proxy):
    put(saver)
    problem = {"code": "NOT_FOUND", "status": 404, "detail": "No such session", "retryable": False}
    proxy.fail("DELETE", answer(404, problem, {"content-type": "application/problem+json"}), times=math.inf)

    with pytest.raises(sessionlog.NotFound):
        saver.delete_thread("t")
