import random
from itertools import islice

import pytest
from support import answer, cut_after, eventually, message

import sessionlog


def next_of(frames, kind):
    return next(frame for frame in frames if isinstance(frame, kind))


def test_resumes_without_a_gap_or_a_repeat_wherever_it_is_cut(log, proxied, proxy):
    texts = [f"{number} é😀\u2028\x85\n" for number in range(150)]
    log.append("main", map(message, texts))
    cuts = random.Random(7)
    for _ in range(15):
        proxy.fail("GET", cut_after(cuts.randrange(1, 2500)))
    failures = []

    events = proxied.follow("main", on_retry=lambda error, _: failures.append(error.code))
    assert [event.data for event in islice(events, 150)] == texts
    assert failures == ["UNAVAILABLE"] * 15


def test_is_owed_all_of_a_session_that_began_and_was_reset_while_it_was_away(log, proxied, proxy):
    frames = proxied.frames("main", generation="current")
    next_of(frames, sessionlog.CaughtUpFrame)
    proxy.down()
    log.append("main", message(1))
    log.reset("main")
    log.append("main", message(2))
    proxy.heal()

    assert [next_of(frames, sessionlog.Event).data for _ in range(2)] == [1, 2]


def test_gives_the_named_frames(log):
    log.append("main", message(1))
    frames = log.frames("main")
    assert next_of(frames, sessionlog.CaughtUpFrame).availability == "retained"

    log.acquire_lease("main", holder="a")
    assert next_of(frames, sessionlog.LeaseFrame).lease.holder == "a"
    log.redact("main", [1])
    assert next_of(frames, sessionlog.RedactedFrame).seqs == [1]
    log.reset("main")
    assert next_of(frames, sessionlog.RolledFrame).reason == "manual"


def test_tells_of_changes_to_the_view(log):
    log.append("main", message(1))
    frames = log.frames("main", changes=True)
    next_of(frames, sessionlog.CaughtUpFrame)
    log.patch_session("main", title="New")

    assert "title" in next_of(frames, sessionlog.ChangedFrame).members


def test_raises_at_a_gap(log):
    cursor = log.append("main", message(1)).cursor
    log.append("main", message(2))
    log.erase("main")
    log.append("main", message(3))

    with pytest.raises(sessionlog.DataLoss) as raised:
        next(log.follow("main", after=cursor))
    assert raised.value.missing.to_seq == 2
    assert next(log.follow("main", after=raised.value.resume_cursor)).data == 3


def test_refuses_the_cursor_of_another_session(log):
    cursor = log.append("other", message(1)).cursor
    log.append("main", message(1))

    with pytest.raises(sessionlog.PermissionDenied):
        next(log.follow("main", after=cursor))


def test_goes_on_with_a_new_token_when_its_own_runs_out(log, tenant):
    asked = []

    def get_token():
        asked.append(True)
        return tenant.token(ttl_seconds=2 if len(asked) == 1 else 3600)

    log.append("main", message(1))
    follower = log.with_options(token=get_token)
    events = follower.follow("main", on_retry=lambda *_: log.append("main", message(2)))

    assert [event.data for event in islice(events, 2)] == [1, 2]
    assert len(asked) == 2


def test_on_retry_may_give_up(proxied, proxy):
    def on_retry(error, failures):
        if failures == 3:
            raise error

    proxy.down()
    with pytest.raises(sessionlog.Unavailable):
        next(proxied.follow("main", on_retry=on_retry))
    assert len(proxy.requests) == 3


def test_a_login_page_is_not_a_stream(proxied, proxy):
    proxy.fail("GET", answer(200, "<html>", {"content-type": "text/html"}))

    with pytest.raises(sessionlog.BadResponse):
        next(proxied.follow("main"))


def test_leaving_the_loop_closes_the_connection(log, proxied, proxy):
    log.append("main", message(1))
    for _ in proxied.follow("main"):
        assert len(proxy.connections) == 1
        break

    eventually(lambda: not proxy.connections)


def test_a_reader_gets_each_chunk_once_also_of_a_run_that_ended_while_it_was_away(log, proxied, proxy):
    frames = proxied.frames("main", draft=True, raw=True)
    with log.lease("main", holder="a") as run:
        run.draft.write("a")
        assert next_of(frames, sessionlog.DraftFrame).chunks == ["a"]
        proxy.cut()
        run.draft.write_raw("1.10")
        assert next_of(frames, sessionlog.DraftFrame).raw == ["1.10"]
        proxy.down()
        run.draft.write("c")
    proxy.heal()

    assert next(frames) == sessionlog.DraftFrame(epoch=1, first_index=2, chunks=["c"], raw=['"c"'])
    assert next(frames) == sessionlog.LeaseFrame(lease=None, reason="released")
