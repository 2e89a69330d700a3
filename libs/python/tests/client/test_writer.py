from contextlib import suppress

import pytest
from support import drop_answer, message

import sessionlog


def test_stores_in_order_and_once_across_lost_answers(proxied, proxy):
    proxy.fail("POST", drop_answer, times=2, skip=1)
    with proxied.writer("main", expected_seq=0) as writer:
        for number in range(1200):
            writer.write(message(number))

    assert len(proxy.requests) < 600
    assert [event.data for event in proxied.history("main").messages] == list(range(1200))


@pytest.mark.anyio
async def test_takes_an_event_as_it_was_when_it_was_written(log):
    data = {"step": 1}
    async with log.aio.writer("main") as writer:
        await writer.write(message(data))
        data["step"] = 2
        assert (await writer.flush()).last_seq == 1

    assert log.read("main").events[0].data == {"step": 1}


def test_sends_nothing_after_a_failure(log):
    writer = log.writer("main", expected_seq=5)
    writer.write(message(1))

    for call in (writer.flush, lambda: writer.write(message(2))):
        with pytest.raises(sessionlog.SeqConflict):
            call()
    assert writer.pending == [message(1)]


def test_a_late_failure_comes_out_of_the_block(log):
    with pytest.raises(sessionlog.SeqConflict), log.writer("main", expected_seq=5) as writer:
        writer.write(message(1))
    with pytest.raises(sessionlog.SeqConflict), log.lease("main", holder="a") as run:
        run.writer(expected_seq=5).write(message(1))


@pytest.mark.parametrize("ending", [SystemExit, GeneratorExit])
def test_an_exit_and_a_closed_generator_flush(log, ending):
    with suppress(ending), log.writer("main") as writer:
        writer.write(message(1))
        raise ending
    with suppress(ending), log.lease("main", holder="a") as run:
        run.writer().write(message(2))
        raise ending

    assert [event.data for event in log.history("main").messages] == [1, 2]


def test_a_closed_client_does_not_hide_the_blocks_own_error(log):
    def fail():
        with log.writer("main"):
            log.close()
            raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        fail()
