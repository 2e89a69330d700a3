import asyncio
import math
from datetime import datetime, timezone

import pytest
from support import answer, eventually, hang, message
from typing_extensions import get_type_hints

import sessionlog

SHORT_TTL = 3


def block_until_past(expires_at):
    expiry = datetime.fromisoformat(expires_at.replace("Z", "+00:00"))
    eventually(lambda: datetime.now(timezone.utc) > expiry)


def endings(log):
    return [lease.reason for lease in log.list_leases("main").leases]


def test_holds_the_session_and_releases_it(log):
    with log.lease("main", holder="a") as run:
        assert run.append(message("Hi", "assistant")).last_seq == run.grant.last_seq + 1
        with pytest.raises(sessionlog.LeaseHeld) as raised, log.lease("main", holder="b"):
            pytest.fail("Two runners had the session")
        assert (raised.value.holder, run.should_stop, run.wait(0)) == ("a", False, False)

    assert endings(log) == ["released"]
    with pytest.raises(sessionlog.LeaseExpired):
        run.append(message("Late", "assistant"))


def test_each_run_without_a_holder_gets_a_name_of_its_own(log):
    with log.lease("main"), log.lease("other"):
        first, second = (log.get_session(ref).lease.holder for ref in ("main", "other"))

    assert first.startswith("python-")
    assert first != second


def test_takes_all_the_fields_of_the_api():
    ours, apis = map(get_type_hints, (sessionlog.LeaseOptions, sessionlog.api.LeaseAcquireFields))

    assert ours == {**apis, "holder": str | None}


def test_flushes_and_releases_after_an_error(log):
    def fail():
        with log.lease("main", holder="a") as run:
            run.writer().write({"type": "step", "data": 1})
            raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        fail()
    assert (log.get_session("main").last_seq, endings(log)) == (1, ["released"])


@pytest.mark.anyio
async def test_is_renewed_while_the_caller_blocks_its_thread_and_its_event_loop(log, tenant):
    async def get_token():
        return tenant.token()

    async with log.aio.with_options(token=get_token).lease("main", holder="a", ttl_seconds=SHORT_TTL) as run:
        with log.lease("other", holder="a", ttl_seconds=SHORT_TTL) as blocking_run:
            block_until_past(blocking_run.grant.expires_at)
            assert blocking_run.append(message("Done", "assistant")).last_seq == 1
        assert (await run.append(message("Done", "assistant"))).last_seq == 1


def test_outlasts_a_renewal_that_hangs(proxied, proxy):
    rule = proxy.fail("/renew", hang)
    with proxied.lease("main", holder="a", ttl_seconds=SHORT_TTL + 1) as run:
        block_until_past(run.grant.expires_at)
        assert (rule.hits, run.lost) == (1, None)


def test_a_takeover_reaches_blocking_code_in_every_way(log):
    def work():
        with log.lease("main", holder="a") as run:
            log.acquire_lease("main", holder="b", force=True)
            assert run.wait(15)
            for call in (run.check, lambda: run.draft.write("x"), lambda: run.append(message("x", "assistant"))):
                with pytest.raises(sessionlog.SessionTakenOver):
                    call()

    with pytest.raises(sessionlog.SessionTakenOver) as raised:
        work()
    assert raised.value.reason == "new_holder"
    assert log.get_session("main").lease.holder == "b"


def test_a_forgotten_session_ends_the_run(log):
    def work():
        with log.lease("main", holder="a") as run:
            run.append(message("Hi", "assistant"))
            log.erase("main", forget=True)
            assert run.wait(15)

    with pytest.raises((sessionlog.PermissionDenied, sessionlog.SessionTakenOver)):
        work()


def test_gives_up_by_itself_when_no_renewal_gets_through(proxied, proxy):
    def work():
        with proxied.lease("main", holder="a", ttl_seconds=2) as run:
            proxy.fail("/events|/renew", hang, times=math.inf)
            run.append(message("Hi", "assistant"))

    with pytest.raises(sessionlog.LeaseExpired, match="could not be renewed"):
        work()


def test_after_a_stop_it_may_still_append(log):
    with log.lease("main", holder="a") as run:
        assert log.stop("main", epoch=run.grant.epoch, grace_seconds=60).stopping
        assert run.wait(15)
        assert run.lost is None
        run.append(message("So far", "assistant"))

    assert (log.get_session("main").last_seq, endings(log)) == (1, ["stopped"])


@pytest.mark.anyio
async def test_a_takeover_cancels_an_async_block_and_comes_out_as_itself(log):
    async def work():
        async with log.aio.lease("main", holder="a"):
            log.append("main", message("Wait!"))
            await asyncio.Event().wait()

    with pytest.raises(sessionlog.SessionTakenOver) as raised:
        await asyncio.wait_for(work(), 15)
    assert raised.value.reason == "user_turn"


@pytest.mark.anyio
@pytest.mark.parametrize("cancel_on_loss", [True, False])
async def test_a_block_that_is_told_of_its_loss_is_not_cancelled_too(log, cancel_on_loss):
    cleaned_up = []

    async def work():
        async with log.aio.lease("main", holder="a", cancel_on_loss=cancel_on_loss) as run:
            log.reset("main")
            eventually(lambda: run.lost)
            if not cancel_on_loss:
                await log.aio.get_policy()
            with pytest.raises(sessionlog.SessionTakenOver):
                await run.append(message("Late", "assistant"))
            cleaned_up.append(await log.aio.get_session("main"))

    with pytest.raises(sessionlog.SessionTakenOver):
        await work()
    assert len(cleaned_up) == 1


def test_closing_the_client_releases_the_lease(log, tenant):
    client = tenant.client()

    def work():
        with client.lease("main", holder="a") as run:
            client.close()
            assert run.should_stop

    with pytest.raises(sessionlog.ClientClosed):
        work()
    assert endings(log) == ["released"]


@pytest.mark.anyio
async def test_closing_the_client_cancels_an_async_block(log):
    async def work():
        async with log.aio.lease("main", holder="a"):
            log.close()
            await asyncio.Event().wait()

    with pytest.raises(sessionlog.LeaseExpired, match="released"):
        await asyncio.wait_for(work(), 15)


def test_a_run_needs_a_with_block_and_has_only_one(log):
    run = log.lease("main", holder="a")
    with pytest.raises(RuntimeError, match="by entering"):
        run.append(message("Early", "assistant"))
    with run:
        pass
    with pytest.raises(RuntimeError, match="call `lease` again"), run:
        pass


def test_a_writer_keeps_what_it_could_not_store_before_the_loss(log, proxied, proxy):
    proxy.fail("POST .*/events", hang)

    def work():
        with proxied.lease("main", holder="a") as run:
            writer = run.writer()
            writer.write(message("Mine", "assistant"))
            log.acquire_lease("main", holder="b", force=True)
            with pytest.raises(sessionlog.SessionTakenOver):
                writer.flush()
            assert writer.pending == [message("Mine", "assistant")]

    with pytest.raises(sessionlog.SessionTakenOver):
        work()


def test_a_draft_is_whole_and_in_order_before_the_message(log):
    with log.lease("main", holder="a") as run:
        for number in range(300):
            run.draft.write(number)
        run.append(message("Done", "assistant"))
        assert log.read_draft("main").chunks == list(range(300))


def test_a_draft_is_sent_again_from_where_the_server_has_lost_it(proxied, proxy):
    with proxied.lease("main", holder="a") as run:
        proxy.fail("POST .*/draft", answer(200, {"next_index": 1, "stop_requested": False}))
        run.draft.write("lost")
        assert run.draft.flush()
        run.draft.write("next")

        eventually(run.draft.flush)
        assert proxied.read_draft("main").chunks == ["lost", "next"]


@pytest.mark.parametrize(
    ("fault", "error"), [(hang, None), (answer(429, {"code": "QUOTA_EXCEEDED", "detail": "Full"}), "QUOTA_EXCEEDED")]
)
def test_a_draft_in_trouble_does_not_cost_the_message(proxied, proxy, fault, error):
    proxy.fail("/draft", fault, times=math.inf)
    with proxied.lease("main", holder="a") as run:
        run.draft.write("a")
        assert run.append(message("Done", "assistant")).last_seq == 1
        assert not run.draft.flush()
        assert (run.draft.error and run.draft.error.code) == error


def test_a_token_that_ran_out_during_an_outage_does_not_end_the_run(tenant, proxy):
    client = tenant.client(url=proxy.url, token=tenant.token)
    with client.lease("main", holder="a") as run:
        proxy.fail("POST .*/events", answer(503))
        proxy.fail("POST .*/events", answer(401))

        assert run.append(message("Hi", "assistant")).last_seq == 1
