import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import answer, eventually, message

import sessionlog

DATA_LOSS = answer(410, {"code": "DATA_LOSS", "detail": "Too late", "missing": None, "resume_cursor": None})


@pytest.fixture
def worker(tenant, proxy):
    return tenant.client("billing", "feed read delegate", url=proxy.url)


def until(last, seen):
    def handler(change, turn):
        seen.append(change.event.data)
        if change.event.data == last:
            turn.stop()

    return handler


def test_hands_changes_over_in_order_and_goes_on_where_it_stopped(log, worker):
    seen = []
    log.append("main", [message(1), message(2)])
    worker.consume("copy", until(2, seen), kind="event")
    blob = log.upload_blob("main", "3", content_type="application/json")
    log.append("main", {"type": "large", "data_blob": blob.id})
    worker.consume("copy", until(3, seen), kind="event")

    assert seen == [1, 2, 3]


def test_a_handler_that_raises_gets_that_change_again_in_the_callers_thread(log, worker, admin):
    log.append("main", [message(1), message(2), message(3)])
    seen, errors, threads = [], [], set()

    def handler(change, turn):
        threads.add(threading.current_thread())
        until(3, seen)(change, turn)
        if change.event.data == 2 and len(errors) < 2:
            raise ValueError("Not\0yet")

    def on_error(error, change):
        stuck = admin.list_consumers().consumers[0].stuck
        errors.append((type(error), stuck.change_id == change.id, stuck.error, stuck.attempts))

    worker.consume("copy", handler, kind="event", on_error=on_error)
    assert seen == [1, 2, 2, 2, 3]
    assert errors == [(ValueError, True, "Not yet", 1), (ValueError, True, "Not yet", 2)]
    assert threads == {threading.current_thread()}


@pytest.mark.anyio
async def test_awaits_an_async_handler_and_waits_out_an_outage(log, worker, proxy):
    log.append("main", message(1))
    seen = []

    async def handler(change, turn):
        seen.append((change.event.raw, (await log.aio.get_session(change.ref)).last_seq))
        turn.stop()

    proxy.down()
    await worker.aio.consume("copy", handler, kind="event", raw=True, on_error=lambda *_: proxy.heal())
    assert seen == [("1", 1)]


def test_the_blocking_client_refuses_an_async_handler_and_keeps_the_change(log, worker):
    async def handler(change, turn):
        pass

    log.append("main", message(1))
    with pytest.raises(TypeError, match="use AsyncClient"):
        worker.consume("copy", handler)
    worker.consume("copy", until(1, seen := []), kind="event")
    assert seen == [1]


def test_another_worker_takes_over_from_one_that_is_cut_off(log, tenant, worker, proxy):
    log.append("main", message(1))
    other, seen = tenant.client("billing", "feed"), []

    def handler(change, turn):
        with ThreadPoolExecutor() as pool:
            taking_over = pool.submit(other.consume, "copy", until(1, seen), kind="event", ttl_seconds=2)
            proxy.down()
            eventually(lambda: seen)
            seen.append(turn.over)
            taking_over.result()
        turn.stop()

    worker.consume("copy", handler, kind="event", ttl_seconds=2, on_error=lambda *_: None)
    assert seen == [1, True]


def test_drops_the_copy_before_each_read_from_the_start(log, worker, proxy):
    log.append("main", message(1))
    seen = []
    proxy.fail("GET /v1/feed", DATA_LOSS, times=2)

    with pytest.raises(sessionlog.DataLoss):
        worker.consume("copy", until(1, seen), kind="event")
    worker.consume(
        "copy", until(1, seen), kind="event", drop_copy=lambda: seen.append("drop"), on_error=lambda *_: None
    )
    assert seen == ["drop", "drop", 1]


def test_a_refusal_that_cannot_pass_is_raised(log):
    with pytest.raises(sessionlog.PermissionDenied):
        log.consume("copy", print)


def test_each_kind_of_change_has_its_class(log, worker):
    with log.lease("main", holder="a") as run:
        run.append(message(1, "assistant"))
    log.patch_session("main", title="T")
    log.reset("main")
    log.redact("main", [1])

    changes = eventually(lambda: len(found := worker.feed().changes) == 5 and found)
    names = ["EventChange", "RunEndedChange", "UpdatedChange", "ResetChange", "RedactedChange"]
    assert [type(change).__name__ for change in changes] == names
    assert changes[1].run.reason == "released"


def test_a_kind_of_a_newer_server_is_passed_over(worker, proxy):
    proxy.fail("GET", answer(200, {"changes": [{"kind": "new"}], "next_cursor": "c", "has_more": False}))

    assert worker.feed() == sessionlog.api.FeedPage(changes=[], next_cursor="c", has_more=False)


def test_a_token_that_ran_out_during_an_outage_does_not_end_it(log, tenant, worker, proxy):
    log.append("main", message(1))
    proxy.fail("GET .*/feed", answer(503))
    proxy.fail("GET .*/feed", answer(401))
    seen = []

    def handle(change, turn):
        seen.append(change.event.data)
        turn.stop()

    worker.with_options(token=lambda: tenant.token(scope="feed")).consume("billing", handle, kind="event")
    assert seen == [1]


def test_new_tokens_that_are_refused_do_end_it(tenant, worker, proxy):
    proxy.fail("GET .*/feed", answer(401), times=1000)

    with pytest.raises(sessionlog.Unauthenticated):
        worker.with_options(token=lambda: tenant.token(scope="feed")).consume("billing", print)
