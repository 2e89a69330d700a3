import json
import math
from decimal import Decimal

import pytest
from support import answer, drop_answer, hang, message

import sessionlog

MIB = 1024 * 1024


def test_appends_reads_and_erases(log):
    receipt = log.append("main", [message("Hi"), {"type": "step", "data": None}], create={"title": "First"})

    assert (receipt.first_seq, receipt.last_seq, receipt.replayed) == (1, 2, False)
    assert [(event.seq, event.role, event.data) for event in log.read("main").events] == [
        (1, "user", "Hi"),
        (2, None, None),
    ]
    assert [event.data for event in log.history("main").messages] == ["Hi"]
    assert log.get_session("main").title == "First"
    assert log.erase("main").erasure == "pending"
    assert log.messages("main").reason == "erased"


@pytest.mark.anyio
async def test_the_async_style_does_the_same(tenant):
    async with sessionlog.AsyncClient(tenant.stack.url, token=tenant.token()) as log:
        await log.append("main", message("Hi"))

        assert [event.data for event in (await log.history("main")).messages] == ["Hi"]
        assert [len(page.events) async for page in log.pages("main")] == [1]
        with pytest.raises(sessionlog.SeqConflict) as raised:
            await log.append("main", message("Late"), expected_seq=0)
        assert (raised.value.last_seq, raised.value.status, raised.value.retryable) == (1, 409, False)


def test_a_retry_after_a_lost_answer_stores_once(proxied, proxy):
    proxy.fail("POST", drop_answer, times=2)

    assert proxied.append("main", message("Hi")).replayed
    assert len({request.headers["idempotency-key"] for request in proxy.requests}) == 1
    assert proxied.get_session("main").last_seq == 1


def test_a_try_that_hangs_is_repeated(proxied, proxy):
    rule = proxy.fail("POST", hang)

    assert proxied.with_options(timeout=1).append("main", message("Hi")).last_seq == 1
    assert rule.hits == 1


def test_gives_up_after_six_tries(proxied, proxy):
    proxy.fail("POST", answer(502, {"code": "ECONNREFUSED"}), times=math.inf)

    with pytest.raises(sessionlog.Unavailable, match="HTTP 502"):
        proxied.append("main", message("Hi"))
    assert len(proxy.requests) == 6


@pytest.mark.parametrize("ref", ["a/b?c#d", "%2e%2e", "ü 😀+&=", "../x"])
def test_a_ref_stays_text(log, ref):
    log.append(ref, {"type": ref, "data": 1})

    assert [session.ref for session in log.list_sessions(prefix=ref).sessions] == [ref]
    assert len(log.read(ref, type=[ref, "other"]).events) == 1


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda log: log.append("..", message(1)), "ref must be"),
        (lambda log: log.append("\ud800", message(1)), "ref must be well-formed"),
        (lambda log: log.append("main", message(math.nan)), r"events\[0\].data cannot be written as JSON"),
        (lambda log: log.append("main", [message(1), message(b"x")]), r"events\[1\].data cannot be"),
        (lambda log: log.append("main", ["text"]), "must be a dict"),
        (lambda log: log.append("main", None), "must be a dict"),
        (lambda log: log.read("main", type=(name for name in ["a"])), "type cannot be a generator"),
        (lambda log: log.append("main", {"type": "t", "raw": '1,"system":true'}), "one JSON value"),
        (lambda log: log.append("main", {"type": "t", "raw": "NaN"}), "one JSON value"),
        (lambda log: log.append("main", {"type": "t", "raw": '"\ud800"'}), "lone surrogate"),
        (lambda log: log.append("main", message(1), idempotency_key="a\r\nb: c"), "visible ASCII"),
        (lambda log: log.append("main", message(1), idempotency_key=""), "visible ASCII"),
        (lambda log: log.read("main", type=[]), "empty list"),
        (lambda log: log.history("main", limit=0), "1 or more"),
        (lambda log: log.with_options(token="secret\n").read("main"), "^token must be visible ASCII, and not empty$"),
    ],
)
def test_bad_input_is_refused_before_it_is_sent(proxied, proxy, call, complaint):
    with pytest.raises(sessionlog.InvalidRequest, match=complaint):
        call(proxied)
    assert proxy.requests == []


def test_a_misspelt_keyword_is_refused(log):
    with pytest.raises(sessionlog.InvalidRequest, match="expected_sequence"):
        log.append("main", message(1), expected_sequence=0)


def test_raw_text_comes_back_as_written(log):
    raw = '{"n": 1.10, "a,]": ["\\u00e9}"], "data": 2}'
    log.append("main", [{"type": "t", "raw": raw}, {"type": "t", "raw": "9" * 5000}])

    first, second = log.read("main", raw=True).events
    assert (first.raw, first.data) == (raw, json.loads(raw))
    assert (second.raw, Decimal(second.data)) == ("9" * 5000, Decimal("9" * 5000))
    assert next(log.follow("main", raw=True)).raw == raw


def test_large_data_goes_through_a_blob_and_comes_back(log):
    events = [message("small"), message({"text": "é" * 4 * MIB, "odd": "\ud800"})]
    log.append("main", events, idempotency_key="k")

    assert log.append("main", events, idempotency_key="k").replayed
    assert [event.data_blob is None for event in log.read("main", large_data=False).events] == [True, False]
    assert [event.data for event in log.history("main").messages] == [event["data"] for event in events]
    assert next(log.follow("main", from_seq=2)).data == events[1]["data"]


def test_data_that_only_just_overflows_a_request_is_moved_too(log):
    data = "x" * (7 * MIB - 50)
    log.append("main", message(data))

    assert log.read("main").events[0].data == data


def test_data_past_the_limit_is_refused_whole(proxied, proxy):
    with pytest.raises(sessionlog.TooLarge) as raised:
        proxied.append("main", [message(1), message("x" * (64 * MIB - 1))])
    assert (raised.value.limit, proxy.requests) == (64 * MIB, [])
