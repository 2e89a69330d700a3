import math

import httpx
import pytest
from support import answer, cut_after, drop_request, message, then_forward

import sessionlog

SECOND_PAGE = "GET .*/messages.*after="


@pytest.fixture
def two_pages(log):
    log.append("main", [message(number) for number in range(501)])


def data_of(events):
    return [event.data for event in events]


def test_reads_every_page(log, two_pages):
    assert data_of(log.history("main").messages) == list(range(501))

    last = log.history("main", order="desc", limit=2)
    assert (data_of(last.messages), last.has_more) == ([500, 499], True)


@pytest.mark.parametrize("allow_incomplete", [False, True])
@pytest.mark.parametrize(
    ("fault", "error"),
    [
        (drop_request, sessionlog.Unavailable),
        (cut_after(700), sessionlog.Unavailable),
        (answer(200, "<html>Log in</html>"), sessionlog.BadResponse),
        (answer(200, {"messages": [], "has_more": False, "next_cursor": None}), sessionlog.BadResponse),
    ],
)
def test_raises_if_a_later_page_fails(proxied, proxy, two_pages, fault, error, allow_incomplete):
    proxy.fail(SECOND_PAGE, fault, times=math.inf)

    with pytest.raises(error):
        proxied.history("main", allow_incomplete=allow_incomplete)


def test_raises_if_messages_are_gone(log):
    log.append("main", message("old"))
    log.erase("main")
    log.append("main", message("new"))

    with pytest.raises(sessionlog.IncompleteHistory, match="partial: erased") as raised:
        log.history("main")
    part = raised.value.history
    assert (data_of(part.messages), part.missing.to_seq) == (["new"], 1)
    assert log.history("main", allow_incomplete=True) == part


def test_a_session_that_is_not_there_is_not_an_empty_history(log):
    with pytest.raises(sessionlog.IncompleteHistory, match="unknown: session_not_found"):
        log.history("main")
    assert log.history("main", allow_incomplete=True).availability == "unknown"


def test_raises_if_the_session_is_erased_between_pages(log, proxied, proxy, two_pages):
    proxy.fail(SECOND_PAGE, then_forward(lambda: log.erase("main")))

    with pytest.raises(sessionlog.IncompleteHistory, match="erased"):
        proxied.history("main")


def test_starts_again_after_a_redaction_between_pages(log, proxied, proxy, two_pages):
    proxy.fail(SECOND_PAGE, then_forward(lambda: log.redact("main", [2])))

    assert data_of(proxied.history("main").messages) == [0, None, *range(2, 501)]


def test_does_not_trust_an_availability_beside_an_unknown_policy(log, tenant, proxied, proxy):
    log.append("main", message("Hi"))
    headers = {"authorization": f"Bearer {tenant.token()}"}
    page = httpx.get(f"{tenant.stack.url}/v1/sessions/main/messages", headers=headers).json()
    page["retention"]["policy"] = "unknown"
    proxy.fail("GET", answer(200, page))

    history = proxied.history("main", allow_incomplete=True)
    assert (history.availability, history.reason, history.messages) == ("unknown", "boundary_unavailable", [])


def test_pages_stay_in_their_generation_across_a_reset(log):
    log.append("main", [message(1), message(2)])
    pages = log.pages("main", generation="current", limit=1)
    first = next(pages)
    log.reset("main")
    log.append("main", message(3))

    assert [data_of(page.events) for page in (first, *pages)] == [[1], [2]]
    assert [event.data for page in log.pages("main", order="desc", limit=1) for event in page.events] == [3]


def test_large_data_that_is_redacted_meanwhile_is_read_as_redacted(log, proxied, proxy):
    blob = log.upload_blob("main", '"secret"', content_type="application/json")
    log.append("main", {"type": "message", "data_blob": blob.id})
    proxy.fail("/blobs/", then_forward(lambda: log.redact("main", [1])))

    assert [(event.redacted, event.data) for event in proxied.read("main").events] == [(True, None)]


def test_lost_large_data_is_raised_after_the_events_before_it(log, proxied, proxy):
    blob = log.upload_blob("main", "2", content_type="application/json")
    log.append("main", [message(1), {"type": "message", "data_blob": blob.id}, message(3)])
    proxy.fail("/blobs/", answer(410, {"code": "DATA_LOSS", "detail": "Lost"}), times=math.inf)

    pages = proxied.pages("main")
    assert data_of(next(pages).events) == [1]
    with pytest.raises(sessionlog.DataLoss) as raised:
        next(pages)
    assert raised.value.missing == sessionlog.api.SeqRange(from_seq=2, to_seq=2)
    assert data_of(proxied.read("main", after=raised.value.resume_cursor).events) == [3]
