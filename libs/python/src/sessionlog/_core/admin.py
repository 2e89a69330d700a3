"""The operations of the `admin` scope, on the token's tenant."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from typing_extensions import Unpack

from .. import api
from ..errors import BadResponse
from ..types import ExportedBlob, ExportRecord
from .caller import Caller
from .decoding import parse_object, structure, with_raw
from .refusals import error_of_problem


async def list_sessions(caller: Caller, **fields: Unpack[api.AdminSessionsListFields]) -> api.SessionList:
    """Across the tenant, erased ones included."""
    return await caller.call(api.SessionList, "admin.sessions.list", fields)


async def search(caller: Caller, q: str, **fields: Unpack[api.AdminSearchFields]) -> api.SearchPage:
    """Across the tenant, unless a principal is named."""
    return await caller.call(api.SearchPage, "admin.search", {**fields, "q": q})


async def list_consumers(caller: Caller) -> api.ConsumerList:
    """The feed's consumers, with their lag and what they are stuck on."""
    return await caller.call(api.ConsumerList, "admin.consumers.list", {})


async def delete_consumer(caller: Caller, name: str) -> None:
    """A worker that is still running begins it anew."""
    await caller.call_for_nothing("admin.consumer.delete", {"name": name})


async def stats(caller: Caller, **fields: Unpack[api.AdminStatsFields]) -> api.Stats:
    return await caller.call(api.Stats, "admin.stats", fields)


async def get_policy(caller: Caller) -> api.PolicyOverrides:
    """The tenant's own overrides. The client's `get_policy` gives the effective policy."""
    return await caller.call(api.PolicyOverrides, "admin.policy.get", {})


async def get_tagged_policy(caller: Caller) -> tuple[api.PolicyOverrides, str]:
    """The overrides, and the tag that `if_match` takes."""
    overrides = parse_object(await caller.text("admin.policy.get", {"include": "etag"}))
    etag = structure(str, overrides.pop("etag", None))
    return structure(api.PolicyOverrides, overrides), etag


async def put_policy(caller: Caller, **fields: Unpack[api.AdminPolicyPutFields]) -> api.PolicyOverrides:
    """Replaces all of the tenant's overrides."""
    return await caller.call(api.PolicyOverrides, "admin.policy.put", fields)


async def dry_run_policy(caller: Caller, **fields: Unpack[api.AdminPolicyPutFields]) -> api.PolicyImpact:
    """What `put_policy` would affect. Nothing changes."""
    return await caller.call(api.PolicyImpact, "admin.policy.put", {**fields, "dry_run": True})


async def place_hold(caller: Caller, ref: str, **fields: Unpack[api.AdminHoldPutFields]) -> api.Session:
    return await caller.call(api.Session, "admin.hold.put", {**fields, "ref": ref})


async def lift_hold(caller: Caller, ref: str, **fields: Unpack[api.AdminHoldDeleteFields]) -> api.Session:
    return await caller.call(api.Session, "admin.hold.delete", {**fields, "ref": ref})


async def get_principal(caller: Caller, principal: str) -> api.Principal:
    return await caller.call(api.Principal, "admin.principal.get", {"principal": principal})


async def erase_principal(
    caller: Caller, principal: str, **fields: Unpack[api.AdminPrincipalEraseFields]
) -> api.PrincipalErasure:
    """Erases and forgets all of the principal's sessions that are not on hold."""
    return await caller.call(api.PrincipalErasure, "admin.principal.erase", {**fields, "principal": principal})


async def revoke_tokens(caller: Caller, **fields: Unpack[api.AdminTokensRevokeFields]) -> None:
    await caller.call_for_nothing("admin.tokens.revoke", fields)


async def revoke_jwt(caller: Caller, jwt: str) -> api.Revocation:
    """Revokes a token that is given whole. The server finds its id, and refuses one that this would not end."""
    revocation = await caller.call(api.Revocation, "admin.tokens.revoke", {"jwt": jwt})
    if "jti" not in revocation:
        raise BadResponse("The answer does not confirm admin.tokens.revoke")
    return revocation


async def sweep(caller: Caller) -> None:
    """Starts the next retention sweep now. `stats().last_sweep` shows when it has run."""
    await caller.call_for_nothing("admin.sweep", {})


async def audit(caller: Caller, **fields: Unpack[api.AdminAuditFields]) -> api.AuditList:
    """One page, newest first."""
    return await caller.call(api.AuditList, "admin.audit", fields)


async def export_principal(
    caller: Caller, principal: str, **fields: Unpack[api.AdminPrincipalExportFields]
) -> AsyncGenerator[ExportRecord, None]:
    """Each session's view, then its retained events, then their blobs. An export that is cut short raises."""
    async with aclosing(
        caller.lines("admin.principal.export", {**fields, "principal": principal}, "application/x-ndjson")
    ) as lines:
        async for line in lines:
            record = parse_object(line)
            yield ExportRecord(line=line, item=_exported(record, line), hidden_events=record.get("hidden_events", 0))


def _exported(record: dict[str, Any], line: str) -> api.Session | api.Event | ExportedBlob:
    if "seq" in record:
        return with_raw(structure(api.Event, record), line)
    if "blob" in record:
        return structure(ExportedBlob, record)
    if "ref" in record:
        return structure(api.Session, record)
    raise error_of_problem(record)
