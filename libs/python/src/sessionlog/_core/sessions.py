"""The operations on sessions that are one request each."""

from collections.abc import Iterable

from typing_extensions import Unpack

from .. import api
from .callbacks import listed
from .caller import Caller
from .decoding import decode_chunks
from .json_text import dump
from .route import Items


async def list_sessions(caller: Caller, **fields: Unpack[api.SessionsListFields]) -> api.SessionList:
    """One page, newest event first."""
    return await caller.call(api.SessionList, "sessions.list", fields)


async def get_session(caller: Caller, ref: str, **fields: Unpack[api.SessionGetFields]) -> api.Session:
    return await caller.call(api.Session, "session.get", {**fields, "ref": ref})


async def put_session(caller: Caller, ref: str, **fields: Unpack[api.SessionPutFields]) -> api.Session:
    """Creates the session, or replaces its labels and reset overrides. To change one thing, use `patch_session`."""
    return await caller.call(api.Session, "session.put", {**fields, "ref": ref})


async def patch_session(caller: Caller, ref: str, **fields: Unpack[api.SessionPatchFields]) -> api.Session:
    """Changes what is named, and nothing else. None removes."""
    return await caller.call(api.Session, "session.patch", {**fields, "ref": ref})


async def fork(caller: Caller, ref: str, to: str, **fields: Unpack[api.SessionForkFields]) -> api.Session:
    """Copies one generation, from its start through an event, to the new session `to`."""
    return await caller.call(api.Session, "session.fork", {**fields, "ref": ref, "to": to})


async def list_generations(
    caller: Caller, ref: str, **fields: Unpack[api.SessionGenerationsFields]
) -> api.GenerationList:
    return await caller.call(api.GenerationList, "session.generations", {**fields, "ref": ref})


async def list_leases(caller: Caller, ref: str, **fields: Unpack[api.SessionLeasesFields]) -> api.LeaseList:
    return await caller.call(api.LeaseList, "session.leases", {**fields, "ref": ref})


async def reset(caller: Caller, ref: str, **fields: Unpack[api.SessionResetFields]) -> api.Session:
    """Starts a new generation."""
    return await caller.call(api.Session, "session.reset", {**fields, "ref": ref})


async def erase(caller: Caller, ref: str, **fields: Unpack[api.SessionEraseFields]) -> api.Erasure:
    """`forget` also drops the ledger entry, which frees the ref. `cascade` takes the descendants too."""
    return await caller.call(api.Erasure, "session.erase", {**fields, "ref": ref})


async def redact(
    caller: Caller, ref: str, seqs: Iterable[int], **fields: Unpack[api.SessionRedactFields]
) -> api.Redaction:
    """Removes the data and the blobs of these events, for good. They keep their places."""
    return await caller.call(api.Redaction, "session.redact", {**fields, "ref": ref, "seqs": await listed(seqs)})


async def search(caller: Caller, q: str, **fields: Unpack[api.SearchFields]) -> api.SearchPage:
    """Titles and messages that have all the words, newest first. `"Two words"` is a phrase, and `prefi*` a prefix."""
    return await caller.call(api.SearchPage, "search", {**fields, "q": q})


async def create_share(caller: Caller, ref: str, **fields: Unpack[api.ShareCreateFields]) -> api.NewShare:
    """A token that reads the session as it is now, for a link. It is shown only here."""
    return await caller.call(api.NewShare, "share.create", {**fields, "ref": ref})


async def list_shares(caller: Caller, ref: str, **fields: Unpack[api.ShareListFields]) -> api.ShareList:
    return await caller.call(api.ShareList, "share.list", {**fields, "ref": ref})


async def delete_share(caller: Caller, ref: str, id: str, **fields: Unpack[api.ShareDeleteFields]) -> None:
    await caller.call_for_nothing("share.delete", {**fields, "ref": ref, "id": id})


async def create_read_token(caller: Caller, ref: str, **fields: Unpack[api.ReadTokenCreateFields]) -> api.ReadToken:
    """A token that reads this session and nothing else."""
    return await caller.call(api.ReadToken, "read-token.create", {**fields, "ref": ref})


async def get_policy(caller: Caller) -> api.Policy:
    """The tenant's effective policy."""
    return await caller.call(api.Policy, "policy.get", {})


async def get_token_holder(caller: Caller) -> api.TokenHolder:
    """Whom the server takes this client's token for."""
    return await caller.call(api.TokenHolder, "token.get", {})


async def stop(caller: Caller, ref: str, **fields: Unpack[api.SessionStopFields]) -> api.Stop:
    """Asks the current run to finish. With `epoch`, only that run is meant."""
    return await caller.call(api.Stop, "session.stop", {**fields, "ref": ref})


async def acquire_lease(caller: Caller, ref: str, **fields: Unpack[api.LeaseAcquireFields]) -> api.LeaseGrant:
    """For a lease that is kept by hand. `lease` also renews and releases it."""
    return await caller.call(api.LeaseGrant, "lease.acquire", {**fields, "ref": ref})


async def renew_lease(caller: Caller, ref: str, lease: str, **fields: Unpack[api.LeaseRenewFields]) -> api.LeaseGrant:
    return await caller.call(api.LeaseGrant, "lease.renew", {**fields, "ref": ref, "lease": lease})


async def release_lease(caller: Caller, ref: str, lease: str, **fields: Unpack[api.LeaseReleaseFields]) -> None:
    await caller.call_for_nothing("lease.release", {**fields, "ref": ref, "lease": lease})


async def write_draft(
    caller: Caller, ref: str, chunks: Iterable[object], **fields: Unpack[api.DraftWriteFields]
) -> api.DraftReceipt:
    """For a lease that is kept by hand. Under `lease`, use `run.draft`."""
    items = Items([dump(chunk, "A chunk") for chunk in await listed(chunks)])
    return await caller.call(api.DraftReceipt, "draft.write", {**fields, "ref": ref, "chunks": items})


async def read_draft(
    caller: Caller, ref: str, *, raw: bool = False, **fields: Unpack[api.DraftReadFields]
) -> api.Draft:
    """One page of the latest run's draft."""
    return decode_chunks(api.Draft, await caller.text("draft.read", {**fields, "ref": ref}), raw)
