import pytest
from support import cut_after, eventually, message

import sessionlog


def test_settings_are_replaced_or_patched(log):
    log.put_session("main", title="T", labels={"a": "1", "b": "2"}, reset={"idle_seconds": None})
    session = log.patch_session("main", labels={"a": None})

    assert (session.title, session.labels, session.reset) == ("T", {"b": "2"}, {"idle_seconds": None})
    assert log.patch_session("main", title=None).title is None
    assert log.put_session("main").labels == {}


@pytest.mark.anyio
async def test_lists_are_paginated(log):
    for ref in "abc":
        log.append(ref, message(ref), create={"labels": {"team": "x"}})
    query = {"label": "team:x", "roots": True, "include": "last_message", "limit": 2}
    eventually(lambda: not log.list_sessions().stale)

    pages = list(log.paginate(log.list_sessions, **query))
    assert [[session.last_message.text for session in page.sessions] for page in pages] == [["c", "b"], ["a"]]
    assert [len(page.sessions) async for page in log.aio.paginate(log.aio.list_sessions, **query)] == [2, 1]


def test_forks_and_generations(log):
    log.append("main", [message(1), message(2)])

    assert log.fork("main", "copy", through_seq=1).forked_from.through_seq == 1
    assert [event.data for event in log.history("copy").messages] == [1]
    with pytest.raises(sessionlog.AlreadyExists):
        log.fork("main", "copy")
    log.reset("main")
    assert [each.last_seq for each in log.list_generations("main").generations] == [2, None]


def test_shares_and_read_tokens(log):
    log.append("main", message(1))
    share = log.create_share("main")
    log.append("main", message(2))

    assert len(log.with_options(token=share.token).history("main").messages) == 1
    assert len(log.with_options(token=log.create_read_token("main").token).history("main").messages) == 2
    assert [each.id for each in log.list_shares("main").shares] == [share.id]
    log.delete_share("main", share.id)
    assert log.list_shares("main").shares == []


def test_a_lease_by_hand(log):
    lease = log.acquire_lease("main", holder="a").lease

    assert log.write_draft("main", ["a", 2**70], lease=lease, first_index=0).next_index == 2
    assert log.renew_lease("main", lease).epoch == 1
    log.release_lease("main", lease)
    draft = log.read_draft("main", from_index=1, raw=True)
    assert (draft.state, draft.chunks, draft.raw) == ("ended", [2**70], [str(2**70)])


def test_search(log, admin):
    log.append("main", message({"content": "Flights to Lisbon"}))

    assert [(hit.ref, hit.seq) for hit in eventually(lambda: log.search("lisbon").hits)] == [("main", 1)]
    assert [hit.principal for hit in admin.search("lisb*").hits] == ["alice"]


def test_a_delegate_acts_for_the_principal_that_it_names(tenant):
    service = tenant.client("service", "read write delegate", principal="bob")
    with service.lease("main", holder="a", principal="eve") as run:
        run.draft.write("a")
        run.append(message("To Eve", "assistant"))
    service.append("main", message("To Bob"))

    assert [tenant.client(name).read("main").events[0].data for name in ("bob", "eve")] == ["To Bob", "To Eve"]
    assert service.get_policy().search is True


def test_a_policy_can_be_read_changed_and_put_back(log, admin):
    admin.put_policy(retention={"message_ttl_days": None})
    admin.put_policy(**admin.get_policy(), search=False)

    assert admin.dry_run_policy(retention={"message_ttl_days": 1}).events_affected == 0
    assert (log.get_policy().retention.policy, log.get_policy().search) == ("never_prune", False)


def test_holds_erasure_and_the_audit_trail(log, admin):
    log.append("main", message(1))

    assert admin.place_hold("main", principal="alice", reason="Case 7").hold
    with pytest.raises(sessionlog.OnHold):
        log.erase("main")
    assert eventually(lambda: admin.list_sessions(hold=True).sessions)[0].ref == "main"
    assert (admin.get_principal("alice").held, admin.stats().sessions.held) == (1, 1)
    assert not admin.lift_hold("main", principal="alice").hold
    assert admin.erase_principal("alice").erased == 1
    assert admin.audit(action="admin.hold.put").entries[0].details["reason"] == "Case 7"
    admin.sweep()
    assert eventually(lambda: admin.stats().last_sweep).events_pruned == 0


def test_consumers_can_be_deleted_and_tokens_revoked(log, tenant, admin):
    log.append("main", message(1))
    tenant.client("billing", "feed").consume("copy", lambda _, turn: turn.stop())
    admin.delete_consumer("copy")
    assert admin.list_consumers().consumers == []

    admin.revoke_tokens(principal="alice")
    with pytest.raises(sessionlog.Unauthenticated):
        eventually(lambda: not log.get_policy())


def test_an_export_is_whole_or_raises(log, tenant, proxy):
    blob = log.upload_blob("main", "abc")
    log.append("main", {"type": "t", "raw": '[1.10,"\u2028"]', "blobs": [blob.id]})
    admin = tenant.client("root", "admin", url=proxy.url).admin

    session, event, part = records = list(admin.export_principal("alice"))
    assert (session.item.ref, event.item.raw, part.item.data) == ("main", '[1.10,"\u2028"]', "YWJj")
    proxy.fail("export", cut_after(sum(len(record.line) for record in records)))
    with pytest.raises(sessionlog.Unavailable):
        list(admin.export_principal("alice"))


def test_a_precondition_holds_a_call_to_the_state_that_was_seen(log, admin):
    log.append("main", [message(1), message(2)])

    with pytest.raises(sessionlog.StateChanged):
        log.erase("main", if_last_seq=1)
    assert log.reset("main", if_last_seq=2, if_epoch=0).generation == 2

    overrides, etag = admin.get_tagged_policy()
    assert admin.dry_run_policy(search=False, if_match=etag, include="change").change.policy.search is False
    assert admin.put_policy(**overrides, max_share_days=0, if_match=etag)["max_share_days"] == 0
    with pytest.raises(sessionlog.PolicyChanged):
        admin.put_policy(if_match=etag)


def test_a_token_is_described_and_revoked_whole(tenant, admin):
    token = tenant.token("bob")
    holder = tenant.client(token=token, principal="bob").get_token_holder()

    assert (holder.tenant, holder.principal) == (tenant.name, "bob")
    assert admin.revoke_jwt(token) == {"jti": holder.jti, "principal": "bob"}
    assert [entry.action for entry in admin.audit(actor="root").entries][-1] == "admin.tokens.revoke"


def test_an_export_has_the_reasons_of_holds_only_if_asked(log, admin):
    log.append("main", message(1))
    admin.place_hold("main", principal="alice", reason="Case 7", if_hold="none")

    reasons = [next(admin.export_principal("alice", hold_reasons=asked)).item.hold_reason for asked in (False, True)]
    assert reasons == [None, "Case 7"]
