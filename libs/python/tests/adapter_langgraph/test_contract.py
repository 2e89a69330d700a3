"""The methods of `BaseCheckpointSaver`, called directly."""

import uuid

import pytest
from adapter_langgraph.graphs import REF, THREAD, chain, echo, put, say, texts_of, values_at
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.types import INTERRUPT
from support import drop_request
from support.damage import events_of, raises_fault, shown

import sessionlog
from sessionlog.adapters.langgraph import SessionlogSaver


def at(thread_id="t", **more):
    return {"configurable": {"thread_id": thread_id, **more}}


def test_an_unknown_thread_is_empty_and_stays_uncreated(saver, log):
    saver.put_writes(at(checkpoint_id="1"), [], "task")
    saver.copy_thread("t", "u")
    saver.prune(["t"])
    saver.delete_thread("t")

    assert (saver.get_tuple(THREAD), list(saver.list(THREAD)), log.list_sessions().sessions) == (None, [], [])


def test_the_latest_is_the_greatest_id_of_its_namespace(saver):
    for ns, checkpoint_id in [("", "2"), ("", "1"), ("inner|" * 100, "3")]:
        saver.put(at(checkpoint_ns=ns), {**empty_checkpoint(), "id": checkpoint_id}, {}, {})

    assert saver.get(THREAD)["id"] == "2"
    assert saver.get(at(checkpoint_ns="inner|" * 100))["id"] == "3"
    assert saver.get(at(checkpoint_id="3")) is None


def test_lists_by_namespace_metadata_position_and_limit(saver):
    first = put(saver, step=0, source="input")
    second = put(saver, config=first, step=1, source="loop")
    put(saver, config=at(checkpoint_ns="inner"), step=2, source="loop")
    put(saver, config={**at("other"), "metadata": {"user": "ada"}}, step=3)

    def steps(config, **options):
        return [it.metadata["step"] for it in saver.list(config, **options)]

    assert steps(THREAD) == [2, 1, 0]
    assert steps(at(checkpoint_ns="")) == [1, 0]
    assert steps(second) == [1]
    assert steps(THREAD, before=second) == [0]
    assert steps(THREAD, filter={"source": "input"}, limit=1) == [0]
    assert (steps(THREAD, limit=2), steps(THREAD, limit=0)) == ([2, 1], [])
    assert (sorted(steps(None)), steps(None, filter={"user": "ada"})) == ([0, 1, 2, 3], [3])
    assert (saver.get_tuple(second).parent_config, saver.get_tuple(first).parent_config) == (first, None)


def test_a_write_stands_and_an_interrupt_is_replaced(saver):
    config = put(saver)
    saver.put_writes(config, [("x", "b1"), ("y", "b2")], "b", "path1")
    saver.put_writes(config, [("x", "again")], "b", "path1")
    saver.put_writes(config, [(INTERRUPT, "old")], "a", "path2")
    saver.put_writes(config, [(INTERRUPT, "new")], "a", "path2")

    assert saver.get_tuple(config).pending_writes == [("b", "x", "b1"), ("b", "y", "b2"), ("a", INTERRUPT, "new")]


@pytest.mark.parametrize("thread_id", [7, uuid.UUID(int=1), "a/../b ü%2F"])
def test_takes_the_ids_that_langgraph_takes(saver, log, thread_id):
    graph = chain(saver, echo)
    say(graph, "Hi", config=at(thread_id))

    assert texts_of(graph, at(thread_id)) == ["Hi", "Re: Hi"]
    assert [session.ref for session in log.list_sessions().sessions] == [f"langgraph/{thread_id}"]
    saver.delete_thread(thread_id)
    assert texts_of(graph, at(thread_id)) == []


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda saver: put(saver, config={"configurable": {}}), "must not be empty"),
        (lambda saver: saver.delete_thread(""), "must not be empty"),
        (lambda saver: list(saver.list(at(None))), "must not be empty"),
        (lambda saver: saver.put_writes(THREAD, [("x", 1)], "task"), "checkpoint_id"),
        (lambda saver: saver.prune("thread", strategy="delete"), "a list of ids"),
        (lambda saver: saver.prune(["t"], strategy="all"), "strategy must be"),
        (lambda saver: put(saver, {"messages": ["Hi"], "x": object()}), "not msgpack serializable"),
        (lambda _: SessionlogSaver("http://127.0.0.1"), "client must be"),
    ],
)
def test_bad_input_stores_nothing(saver, log, call, complaint):
    with pytest.raises((TypeError, ValueError), match=complaint):
        call(saver)
    assert log.list_sessions().sessions == []


def test_options_reach_the_session(tenant, log):
    acting = tenant.client("service", "read write delegate")
    for name in ("alice", "bob"):
        options = {"prefix": "runs/", "create": {"labels": {"app": "shop"}}, "durability": "projected"}
        put(SessionlogSaver(acting.with_options(principal=name), **options), {"owner": name})

    session = log.get_session("runs/t")
    assert (session.labels, session.reset) == ({"app": "shop"}, {"mode": "none"})
    assert values_at(SessionlogSaver(acting.with_options(principal="alice"), prefix="runs/")) == {"owner": "alice"}


def test_goes_on_with_a_thread_from_another_checkpointer(saver):
    memory = InMemorySaver()
    say(chain(memory, echo), "a")
    for it in memory.list(THREAD):
        saver.put(it.parent_config or THREAD, it.checkpoint, it.metadata, {})

    say(chain(saver, echo), "b")
    assert texts_of(chain(saver, echo)) == ["a", "Re: a", "b", "Re: b"]


def test_a_copy_goes_its_own_way(saver):
    graph = chain(saver, echo)
    say(graph, "a")
    saver.copy_thread("t", "copy")
    say(graph, "b")
    say(graph, "c", config=at("copy"))

    assert (texts_of(graph)[::2], texts_of(graph, at("copy"))[::2]) == (["a", "b"], ["a", "c"])
    with pytest.raises(sessionlog.AlreadyExists):
        saver.copy_thread("t", "copy")


def test_prune_destroys_what_only_earlier_checkpoints_had(proxied, proxy, log):
    saver = SessionlogSaver(proxied)
    first = put(saver, {"messages": ["dropped", "kept"], "notes": "dropped " * 50})
    saver.put_writes(first, [("notes", "dropped")], "task")
    last = put(saver, {"messages": ["kept"], "notes": "kept " * 50}, first)
    saver.put_writes(last, [("notes", "pending")], "task")
    inner = put(saver, config=at(checkpoint_ns="inner"))

    proxy.fail("POST .*/redact", drop_request, times=6)
    with pytest.raises(sessionlog.Unavailable):
        saver.prune(["t"])
    saver.prune(["t"])

    assert [it.config for it in saver.list(THREAD)] == [inner, last]
    assert saver.get_tuple(first) is None
    assert values_at(saver) == {"messages": ["kept"], "notes": "kept " * 50}
    assert saver.get_tuple(THREAD).pending_writes == [("task", "notes", "pending")]
    assert [event for event in events_of(log, REF) if "dropped" in event.raw] == []
    saver.prune(["t"], strategy="delete")
    assert log.read(REF).reason == "session_not_found"


def test_prune_spares_a_thread_that_is_built_from_its_writes(saver):
    put(saver, config=put(saver), counters_since_delta_snapshot={"messages": [1, 1]})

    with pytest.raises(ValueError, match="DeltaChannel"):
        saver.prune(["t"])
    assert len(list(saver.list(THREAD))) == 2


def test_deleting_a_run_rolls_it_back(saver, log):
    graph = chain(saver, echo)
    for text in ("one", "two", "oops"):
        say(graph, text, config={**THREAD, "metadata": {"run_id": text}})
    saver.delete_for_runs(["oops"])
    say(graph, "three")

    assert texts_of(graph) == ["one", "Re: one", "two", "Re: two", "three", "Re: three"]
    assert shown(log, REF, "oops")[1] == []


def test_a_delete_that_did_not_happen_raises(saver, admin):
    put(saver, {"x": 1})
    admin.place_hold(REF, principal="alice", reason="A dispute")

    with pytest.raises(sessionlog.OnHold):
        saver.delete_thread("t")
    assert values_at(saver) == {"x": 1}


def test_a_thread_of_the_typescript_adapter_is_refused(saver, log):
    record = {"format": 2, "id": "1", "filled": [], "checkpoint": {"json": {}}, "metadata": {"json": {}}}
    log.append(REF, {"type": "langgraph.checkpoint", "id": "0f" * 16, "data": record})

    for call in (lambda: say(chain(saver, echo), "Hi"), lambda: list(saver.list(THREAD)), lambda: put(saver)):
        with raises_fault("unreadable"):
            call()
    assert log.get_session(REF).last_seq == 1


def test_leaves_the_head_that_the_typescript_adapter_refuses(saver, log):
    put(saver, config=put(saver))

    heads = [(event.id, event.data) for event in events_of(log, REF, type="langgraph.head")]
    assert heads == [("055539df4a0b804c58caf46c0cd2941a", {"format": "python/1"})]


def test_a_later_format_is_refused(saver, log):
    put(saver)
    checkpoint = events_of(log, REF)[-1]
    log.append(REF, {"type": checkpoint.type, "id": checkpoint.id, "data": {**checkpoint.data, "format": "python/2"}})

    with raises_fault("unreadable"):
        saver.get_tuple(THREAD)
