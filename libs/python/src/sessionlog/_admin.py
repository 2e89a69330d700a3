"""The operations of the `admin` scope, on the token's tenant, in both styles."""

from ._core import admin
from ._core.caller import Caller
from ._styles import Facade, async_iterated, awaited, blocking, iterated


class Admin(Facade[Caller]):
    list_sessions = blocking(admin.list_sessions)
    search = blocking(admin.search)
    list_consumers = blocking(admin.list_consumers)
    delete_consumer = blocking(admin.delete_consumer)
    stats = blocking(admin.stats)
    get_policy = blocking(admin.get_policy)
    get_tagged_policy = blocking(admin.get_tagged_policy)
    put_policy = blocking(admin.put_policy)
    dry_run_policy = blocking(admin.dry_run_policy)
    place_hold = blocking(admin.place_hold)
    lift_hold = blocking(admin.lift_hold)
    get_principal = blocking(admin.get_principal)
    erase_principal = blocking(admin.erase_principal)
    export_principal = iterated(admin.export_principal)
    revoke_tokens = blocking(admin.revoke_tokens)
    revoke_jwt = blocking(admin.revoke_jwt)
    sweep = blocking(admin.sweep)
    audit = blocking(admin.audit)


class AsyncAdmin(Facade[Caller]):
    list_sessions = awaited(admin.list_sessions)
    search = awaited(admin.search)
    list_consumers = awaited(admin.list_consumers)
    delete_consumer = awaited(admin.delete_consumer)
    stats = awaited(admin.stats)
    get_policy = awaited(admin.get_policy)
    get_tagged_policy = awaited(admin.get_tagged_policy)
    put_policy = awaited(admin.put_policy)
    dry_run_policy = awaited(admin.dry_run_policy)
    place_hold = awaited(admin.place_hold)
    lift_hold = awaited(admin.lift_hold)
    get_principal = awaited(admin.get_principal)
    erase_principal = awaited(admin.erase_principal)
    export_principal = async_iterated(admin.export_principal)
    revoke_tokens = awaited(admin.revoke_tokens)
    revoke_jwt = awaited(admin.revoke_jwt)
    sweep = awaited(admin.sweep)
    audit = awaited(admin.audit)
