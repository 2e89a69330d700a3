import pickle
import sys

import pytest
from support import answer, drop_answer, message

import sessionlog

REMOVALS = {
    "erase": lambda log: log.erase("main"),
    "reset": lambda log: log.reset("main"),
    "delete_share": lambda log: log.delete_share("main", "id"),
    "erase_principal": lambda log: log.admin.erase_principal("alice"),
}
ONCE = {
    **REMOVALS,
    "lease": lambda log: log.lease("main", holder="a").__enter__(),
    "stop": lambda log: log.stop("main"),
    "create_share": lambda log: log.create_share("main"),
    "with a precondition": lambda log: log.redact("main", [1], if_last_seq=1),
}


@pytest.mark.parametrize("call", ONCE.values(), ids=ONCE)
def test_what_is_not_safe_to_repeat_gets_one_try(proxied, proxy, call):
    proxy.fail("", drop_answer)

    with pytest.raises(sessionlog.Unavailable):
        call(proxied)
    assert len(proxy.requests) == 1


@pytest.mark.parametrize("call", REMOVALS.values(), ids=REMOVALS)
@pytest.mark.parametrize(
    "fault", [answer(200, {"ok": True}), answer(404, "Not here"), answer(302, "", {"location": "/"})]
)
def test_a_proxy_cannot_confirm_a_removal(proxied, proxy, call, fault):
    proxy.fail("", fault)

    with pytest.raises(sessionlog.BadResponse):
        call(proxied)


def test_a_wrong_path_does_not_say_that_a_session_is_gone(log, tenant):
    with pytest.raises(sessionlog.NotFound):
        log.get_session("main")
    with pytest.raises(sessionlog.BadResponse):
        tenant.client(url=f"{tenant.stack.url}/v1").get_session("main")


def test_a_rate_limit_is_waited_out_also_by_what_gets_one_try(proxied, proxy):
    proxied.append("main", message(1))
    proxy.fail("", answer(429, "", {"retry-after": "0.05"}), times=2)

    with pytest.raises(sessionlog.RateLimited) as raised:
        proxied.with_options(retry=sessionlog.Retry(attempts=1)).reset("main")
    assert raised.value.retry_after == 0.05
    assert proxied.reset("main").generation == 2


def test_a_refused_token_is_asked_for_once_more(log, tenant):
    tokens = iter(["stale", tenant.token(), "bad", "worse", "unused"])
    client = log.with_options(token=lambda: next(tokens))

    assert client.append("main", message(1)).last_seq == 1
    with pytest.raises(sessionlog.Unauthenticated):
        client.get_policy()
    assert list(tokens) == ["unused"]


def test_a_token_function_that_exits_fails_only_its_call(log):
    with pytest.raises(RuntimeError, match="exited: No token"):
        log.with_options(token=lambda: sys.exit("No token")).get_policy()
    assert log.append("main", message(1)).last_seq == 1


def test_a_code_of_a_newer_server_is_passed_on(proxied, proxy):
    proxy.fail("", answer(409, {"code": "NEW", "detail": "News", "retryable": False}))

    with pytest.raises(sessionlog.SessionlogError, match="News") as raised:
        proxied.get_policy()
    assert (type(raised.value), raised.value.code, raised.value.status) == (sessionlog.SessionlogError, "NEW", 409)


def test_an_error_can_cross_to_another_process(log):
    with pytest.raises(sessionlog.SeqConflict) as raised:
        log.append("main", message(1), expected_seq=3)

    copy = pickle.loads(pickle.dumps(raised.value))
    assert (type(copy), str(copy), copy.last_seq) == (sessionlog.SeqConflict, raised.value.detail, 0)


@pytest.mark.parametrize(
    ("url", "token", "complaint"),
    [
        ("127.0.0.1:7400", "t", "must start with"),
        ("http://a:b@127.0.0.1", "t", "no login"),
        ("http://127.0.0.1", "", "a token"),
    ],
)
def test_a_client_that_could_not_work_is_refused(url, token, complaint):
    with pytest.raises(ValueError, match=complaint):
        sessionlog.Client(url, token=token)


@pytest.mark.parametrize("timeout", [None, 0, "30"])
def test_a_timeout_must_be_a_number_of_seconds(tenant, timeout):
    with pytest.raises(ValueError, match="timeout must be"):
        tenant.client(timeout=timeout)
