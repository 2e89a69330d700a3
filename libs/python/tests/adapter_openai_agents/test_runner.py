"""Each scenario must give the model, and leave in the session, what the SDK's own `SQLiteSession` does."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import pytest
from adapter_openai_agents.script import REF, ScriptedModel, call, reply, said
from agents import (
    Agent,
    OpenAIResponsesCompactionSession,
    RunConfig,
    Runner,
    RunState,
    Session,
    SessionSettings,
    SQLiteSession,
    function_tool,
)
from support.damage import shown

import sessionlog

pytestmark = pytest.mark.anyio


def refund():
    return "Refunded"


async def tools_and_streaming(open_session):
    model = ScriptedModel(call("refund"), reply("It is on its way."), reply("You are welcome."))
    agent = Agent("Support", model=model, tools=[function_tool(refund)])
    await Runner.run(agent, "Refund my way", session=open_session())
    async for _ in Runner.run_streamed(agent, "Thanks", session=open_session()).stream_events():
        pass
    kinds = [item.get("role") or item["type"] for item in model.inputs[-1]]
    assert kinds == ["user", "function_call", "function_call_output", "assistant", "user"]
    return model.inputs


async def approval(open_session):
    model = ScriptedModel(call("refund"), reply("Done"))
    agent = Agent("Support", model=model, tools=[function_tool(refund, needs_approval=True)])
    paused = await Runner.run(agent, "Refund me", session=open_session())
    state = await RunState.from_json(agent, json.loads(paused.to_state().to_string()))
    state.approve(state.get_interruptions()[0])
    assert (await Runner.run(agent, state, session=open_session())).final_output == "Done"
    return model.inputs


async def handoff(open_session):
    model = ScriptedModel(call("transfer_to_billing"), reply("Billing here"), reply("Still here"))
    agent = Agent("Triage", model=model, handoffs=[Agent("billing", model=model)])
    result = await Runner.run(agent, "My bill", session=open_session())
    await Runner.run(result.last_agent, "Hello?", session=open_session())
    assert len(model.inputs[-1]) == 5
    return model.inputs


async def limits_and_a_correction(open_session):
    model = ScriptedModel(*map(reply, "abc"))
    agent = Agent("Support", model=model)
    await Runner.run(agent, "1", session=open_session())
    await Runner.run(agent, "Wrong", session=open_session())
    popped = [await open_session().pop_item() for _ in range(2)]
    config = RunConfig(session_settings=SessionSettings(limit=1))
    await Runner.run(agent, "2", session=open_session(), run_config=config)
    assert (popped[1], len(model.inputs[-1])) == (said("Wrong"), 2)
    return model.inputs


async def compaction(open_session):
    summary = {"type": "compaction", "encrypted_content": "opaque"}

    async def compact(**_):
        return SimpleNamespace(output=[summary])

    model = ScriptedModel(*map(reply, "abc"))
    for text in "123":
        session = OpenAIResponsesCompactionSession(
            "s",
            open_session(),
            client=SimpleNamespace(responses=SimpleNamespace(compact=compact)),
            should_trigger_compaction=lambda context: len(context["session_items"]) > 3,
        )
        await Runner.run(Agent("Support", model=model), text, session=session)
    assert model.inputs[-1] == [summary, said("3")]
    return model.inputs


@pytest.mark.parametrize("scenario", [tools_and_streaming, approval, handoff, limits_and_a_correction, compaction])
async def test_goes_as_with_sqlite(scenario, elsewhere):
    with closing(SQLiteSession("s")) as sqlite:
        assert await scenario(elsewhere) == await scenario(lambda: sqlite)
        assert await elsewhere().get_items() == await sqlite.get_items()


def test_serves_the_blocking_runner(session):
    model = ScriptedModel(reply("a"), reply("b"))
    # `run_sync` leaves an event loop on its thread.
    with ThreadPoolExecutor(1) as thread:
        for text in "12":
            thread.submit(Runner.run_sync, Agent("Support", model=model), text, session=session).result()

    assert isinstance(session, Session)
    assert len(model.inputs[-1]) == 3


async def test_messages_show_in_previews_and_search(elsewhere, log):
    await tools_and_streaming(elsewhere)

    found = [("user", "Refund my way"), ("assistant", "It is on its way.")]
    assert shown(log, REF, "way") == (("assistant", "You are welcome."), found)


async def test_an_outage_fails_the_run_and_keeps_half_a_tool_call_out(session, proxy):
    def refund():
        proxy.down()

    agent = Agent("Support", model=ScriptedModel(call("refund"), reply("Done")), tools=[function_tool(refund)])
    with pytest.raises(sessionlog.Unavailable):
        await Runner.run(agent, "Refund me", session=session)
    proxy.heal()

    assert await session.get_items() == [said("Refund me")]
