import asyncio

import pytest
from adapter_openai_agents.script import REF, said
from agents import SessionSettings
from support import drop_answer, drop_request, then_forward
from support.damage import age_out, events_of, lose_start, raises_fault, reset_by_timer

import sessionlog
from sessionlog.adapters.openai_agents import SessionlogSession

pytestmark = pytest.mark.anyio

TRIES = sessionlog.Retry().attempts
MANY = [said(str(number)) for number in range(1100)]


async def test_creates_nothing_until_there_is_an_item(session, log):
    await session.add_items([])
    await session.clear_session()

    assert (await session.get_items(), await session.pop_item(), log.list_sessions().sessions) == ([], None, [])


async def test_a_limit_gives_the_last_items(session, elsewhere):
    await session.add_items(MANY[:3])
    limited = elsewhere(session_settings=SessionSettings(limit=1))

    assert [await session.get_items(limit) for limit in (0, 2, 4)] == [[], MANY[1:3], MANY[:3]]
    assert (await limited.get_items(), await limited.get_items(2)) == (MANY[2:3], MANY[1:3])


async def test_bad_input_stores_nothing(session, log):
    with pytest.raises(ValueError, match="session_id"):
        SessionlogSession(None, log)
    with pytest.raises(ValueError, match="negative"):
        await session.get_items(-1)
    with pytest.raises(TypeError, match="not JSON serializable"):
        await session.add_items([said("Fine"), said(b"bytes")])
    assert log.list_sessions().sessions == []


async def test_items_of_any_size_and_number_come_back_as_copies(session, elsewhere):
    items = [said("é" * 4 * 1024 * 1024), {**said("\ud800\0"), "count": 10**30}, *MANY]
    await session.add_items(items)
    (await session.get_items())[1]["content"] = "changed"

    assert (await session.get_items() == items, await elsewhere().get_items() == items) == (True, True)


async def test_a_call_in_parts_shows_whole_or_not_at_all(session, proxy, log):
    proxy.fail("POST", drop_request, skip=1, times=TRIES)
    with pytest.raises(sessionlog.Unavailable):
        await session.add_items(MANY)
    assert await session.get_items() == []

    between = {"type": "message", "data": {"format": "python/1", "payload": said("Between")}}
    proxy.fail("POST", then_forward(lambda: log.append(REF, between)), skip=1)
    await session.add_items(MANY)
    assert await session.pop_item() == MANY[-1]
    assert await session.get_items() == [said("Between"), *MANY[:-1]]


async def test_a_clear_between_the_parts_of_a_call_fails_it(session, proxy, log):
    proxy.fail("POST", then_forward(lambda: log.reset(REF)), skip=1)

    with raises_fault("changed"):
        await session.add_items(MANY)
    assert await session.get_items() == []


async def test_writes_keep_their_order_and_share_an_outage(session, proxy):
    await asyncio.gather(*(session.add_items([item]) for item in MANY[:10]))
    assert await session.get_items() == MANY[:10]

    proxy.down()
    proxy.requests.clear()
    results = await asyncio.gather(*(session.add_items([item]) for item in MANY[:10]), return_exceptions=True)
    assert ({type(it) for it in results}, len(proxy.requests)) == ({sessionlog.Unavailable}, TRIES)


async def test_no_two_callers_pop_the_same_item(session, elsewhere, proxy):
    await session.add_items(MANY[:5])
    proxy.fail("POST", drop_answer)
    assert await session.pop_item() == MANY[4]

    popped = await asyncio.gather(*(elsewhere().pop_item() for _ in range(5)))
    assert sorted(item["content"] for item in popped if item) == ["0", "1", "2", "3"]


async def test_a_clear_archives_or_raises(session, elsewhere, proxy, log):
    await session.add_items([said("Old")])
    proxy.fail("POST .*/reset", drop_request)
    with pytest.raises(sessionlog.Unavailable):
        await session.clear_session()
    assert await session.get_items() == [said("Old")]

    await elsewhere().clear_session()
    assert await session.get_items() == []
    assert (len(events_of(log, REF, generation="all")), log.get_session(REF).reset) == (1, {"mode": "none"})


@pytest.mark.parametrize(
    ("fault", "damage"),
    [
        ("aged_out", lambda log, admin: age_out(log, admin, REF)),
        ("timed_reset", lambda log, _: reset_by_timer(log, REF)),
        ("partial", lambda log, _: (log.erase(REF, forget=True), lose_start(log, REF))),
        # As the TypeScript adapter stores an item.
        ("unreadable", lambda log, _: log.append(REF, {"type": "message", "role": "user", "data": said("Hi")})),
    ],
)
async def test_history_that_is_not_whole_is_an_error(session, log, admin, fault, damage):
    await session.add_items([said("Hi")])
    await session.get_items()
    damage(log, admin)

    for read in (session.get_items, lambda: session.get_items(1), session.pop_item):
        with raises_fault(fault):
            await read()


async def test_a_token_of_another_user_gets_nothing_from_the_cache(tenant):
    user = ["alice"]
    session = SessionlogSession("s", tenant.client(token=lambda: tenant.token(user[0])))
    await session.add_items([said("Mine")])
    await session.get_items()
    user[0] = "bob"

    assert await session.get_items() == []
