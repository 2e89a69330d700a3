"""Nothing outlasts a cancelled call or a closed client."""

import asyncio
import contextvars
import gc
import os
import random
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from support import ROOT, eventually, hang, message, then_forward

import sessionlog


def client_threads():
    return {thread for thread in threading.enumerate() if thread.name.startswith(("sessionlog", "asyncio"))}


async def until(condition):
    with ThreadPoolExecutor(1) as pool:
        await asyncio.wrap_future(pool.submit(eventually, condition))


def tasks_of(client):
    return asyncio.all_tasks(client._bridge._thread._loop)


@pytest.fixture(autouse=True)
def no_garbage_collection():
    """It would close what has been leaked."""
    gc.disable()
    yield
    gc.enable()


async def following(log):
    async for _ in log.follow("main"):
        pass


async def busy_with_an_event(log):
    async for _ in log.frames("main"):
        await asyncio.Event().wait()


async def leasing(log):
    async with log.lease("main", holder="a") as run:
        await run.draft.write("a")
        await run.writer().write(message("a", "assistant"))
        await asyncio.Event().wait()


async def consuming(log):
    await log.consume("worker", lambda *_: None)


async def uploading(log):
    async def pieces():
        yield b"a"
        await asyncio.Event().wait()

    await log.upload_blob("main", pieces())


async def waiting_for_an_answer(log):
    await log.get_policy()


WORK = [following, busy_with_an_event, leasing, consuming, uploading, waiting_for_an_answer]


@pytest.mark.anyio
@pytest.mark.parametrize("work", WORK)
async def test_cancelling_at_any_moment_leaves_no_thread_task_or_connection(tenant, proxy, log, work):
    client = tenant.client(scope="read write feed", url=proxy.url)
    proxy.fail("/policy", hang, times=100)
    before = client_threads()
    moments = random.Random(1)

    for delay in [
        0,
        *(moments.uniform(0, 0.004) for _ in range(8)),
        *(moments.uniform(0, 0.05) for _ in range(4)),
        None,
    ]:
        task = asyncio.create_task(work(client.aio))
        await (until(lambda: proxy.connections) if delay is None else asyncio.sleep(delay))
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        del task

    await until(lambda: not proxy.connections and len(tasks_of(client)) <= 1)
    assert client_threads() <= before
    assert all(session.lease is None for session in log.list_sessions().sessions)


@pytest.mark.anyio
async def test_a_lease_that_is_granted_after_the_cancellation_is_released(log, proxied, proxy):
    loop = asyncio.get_running_loop()
    task = asyncio.create_task(leasing(proxied.aio))
    proxy.fail("POST .*/lease$", then_forward(lambda: loop.call_soon_threadsafe(task.cancel)))

    with pytest.raises(asyncio.CancelledError):
        await task
    assert [lease.reason for lease in log.list_leases("main").leases] == ["released"]


@pytest.mark.anyio
async def test_cancelling_during_a_tls_handshake_closes_the_socket(tenant):
    greeted, closed = asyncio.Event(), asyncio.Event()

    async def never_answer(reader, writer):
        await reader.read(1)
        greeted.set()
        await reader.read()
        writer.close()
        closed.set()

    async with await asyncio.start_server(never_answer, "127.0.0.1") as server:
        client = tenant.client(url=f"https://127.0.0.1:{server.sockets[0].getsockname()[1]}")
        task = asyncio.create_task(client.aio.get_policy())
        await greeted.wait()
        task.cancel()

        await asyncio.wait_for(closed.wait(), 15)
        with pytest.raises(asyncio.CancelledError):
            await task


def test_ctrl_c_ends_a_blocking_call_and_releases_its_lease(log, proxied, proxy):
    proxy.fail(
        "/policy", lambda exchange: (signal.pthread_kill(threading.main_thread().ident, signal.SIGINT), hang(exchange))
    )
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt), proxied.lease("main", holder="a"):
            proxied.get_policy()
    finally:
        signal.signal(signal.SIGINT, previous)

    assert log.get_session("main").lease is None
    eventually(lambda: not proxy.connections)


def test_closing_ends_the_calls_of_other_threads_and_its_own_threads(tenant, proxy):
    before = client_threads()
    client = tenant.client(url=proxy.url, token=tenant.token)
    paused = client.frames("main")
    next(paused)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(next, client.follow("main"))
        eventually(lambda: len(proxy.connections) == 2)
        client.close()

        assert isinstance(waiting.exception(), sessionlog.ClientClosed)
    assert client_threads() <= before
    eventually(lambda: not proxy.connections)
    with pytest.raises(sessionlog.ClientClosed):
        next(paused)


def test_a_client_that_is_dropped_ends_its_thread(tenant):
    before = client_threads()
    sessionlog.Client(tenant.stack.url, token=tenant.token()).get_policy()
    gc.collect()

    eventually(lambda: client_threads() <= before)


def test_threads_and_event_loops_share_a_client(log):
    with ThreadPoolExecutor(8) as pool:
        blocking = pool.map(lambda number: log.append("main", message(number)), range(10))
        awaited = pool.map(lambda number: asyncio.run(log.aio.append("main", message(number))), range(10))

        assert sorted(receipt.last_seq for receipt in (*blocking, *awaited)) == list(range(1, 21))


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_a_client_works_on_both_sides_of_a_fork(log):
    log.append("main", message("before"))
    if (child := os.fork()) == 0:
        with suppress(BaseException), log:
            log.append("main", message("child"))
        os._exit(0)
    os.waitpid(child, 0)

    assert [event.data for event in log.history("main").messages] == ["before", "child"]


@pytest.mark.anyio
async def test_the_token_function_sees_the_callers_context_and_loop(log, tenant):
    user, loop = contextvars.ContextVar("user"), asyncio.get_running_loop()

    async def get_token():
        assert asyncio.get_running_loop() is loop
        return tenant.token(user.get())

    async def owner(name, token):
        user.set(name)
        return (await log.aio.with_options(token=token).put_session("main")).principal

    assert await asyncio.gather(owner("bob", get_token), owner("eve", lambda: tenant.token(user.get()))) == [
        "bob",
        "eve",
    ]


@pytest.mark.parametrize(
    ("call", "item"),
    [
        (lambda log, run, items: log.append("copy", items), message(1)),
        (lambda log, run, items: run.append(items), message(1)),
        (lambda log, run, items: log.redact("main", items), 1),
        (lambda log, run, items: log.write_draft("main", items, lease=run.grant.lease, first_index=0), "a"),
        (lambda log, run, items: log.upload_blob("main", items), b"a"),
    ],
)
def test_a_lazy_argument_is_read_in_the_callers_thread_and_may_use_the_client(log, call, item):
    threads = []

    class Lazy:
        def __iter__(self):
            threads.append(threading.current_thread())
            assert threads == [threading.main_thread()]
            return (item for page in log.pages("main") for _ in page.events)

    log.append("main", message(1))
    with log.lease("main", holder="a") as run:
        call(log, run, Lazy())
    assert threads == [threading.main_thread()]


def test_a_block_that_is_collected_on_the_clients_thread_flushes_and_releases(log, tenant):
    async def collect(_):
        gc.collect()

    def answer():
        with client.lease("main", holder="a") as run, run.writer() as writer:
            writer.write(message(1))
            yield

    client = tenant.client(http_options={"event_hooks": {"response": [collect]}})
    cycle = [answer()]
    cycle.append(cycle)
    next(cycle[0])
    del cycle
    client.get_policy()

    eventually(lambda: log.get_session("main").lease is None)
    assert log.get_session("main").last_seq == 1


def test_a_block_that_is_still_open_does_not_keep_python_from_exiting(tenant):
    program = """
import sys, sessionlog

def answer():
    with sessionlog.Client(sys.argv[1], token=sys.argv[2]) as log, log.lease("main", holder="a"), log.writer("main"):
        yield

next(unfinished := answer())
"""
    command = [sys.executable, "-c", program, tenant.stack.url, tenant.token()]
    ended = subprocess.run(command, cwd=ROOT / "libs/python/src", capture_output=True, text=True, timeout=60)

    assert (ended.returncode, ended.stderr) == (0, "")


def test_a_blocking_call_on_the_clients_own_thread_raises(log):
    async def get_token():
        return log.create_read_token("main").token

    with pytest.raises(RuntimeError, match="client's own thread"):
        log.with_options(token=get_token).read("main")
