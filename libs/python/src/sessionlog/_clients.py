"""The two clients. Each operation is written once, in `_core`."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Generator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, ParamSpec, Protocol, TypeVar

from typing_extensions import Self, Unpack

from ._admin import Admin, AsyncAdmin
from ._bridge import Bridge
from ._core import appending, blobs, consuming, following, reading, sessions
from ._core import feed as _feed
from ._core.batch_writer import BatchWriter
from ._core.caller import Caller
from ._core.leased_run import LeasedRun
from ._core.tokens import Tokens
from ._core.transport import Transport
from ._runs import AsyncRun, Run
from ._styles import Facade, async_iterated, awaited, blocking, iterated
from ._writers import AsyncWriter, Writer
from .api import EventsAppendFields
from .types import GetToken, LeaseOptions, Retry


class _Paged(Protocol):
    @property
    def has_more(self) -> bool: ...
    @property
    def next_cursor(self) -> str | None: ...


P = ParamSpec("P")
Page = TypeVar("Page", bound=_Paged)
Style = TypeVar("Style", bound="_Client")


class _Client(Facade[Caller]):
    def __init__(
        self,
        url: str,
        *,
        token: str | GetToken,
        principal: str | None = None,
        timeout: float = 30,
        retry: Retry | None = None,
        http_options: Mapping[str, Any] | None = None,
    ) -> None:
        """
        Args:
            url: The gateway.
            token: A token, or a function that is asked for one before each request.
            principal: Whose sessions to use, for a `delegate` or `admin` token. Each session call also takes it.
            timeout: Seconds for each try.
            http_options: For `httpx.AsyncClient`, such as `verify`, `proxy` or `headers`.
        """
        transport = Transport(url, http_options or {})
        caller = Caller(transport, _tokens(token), principal, timeout, retry or Retry())
        super().__init__(Bridge(transport), caller)

    def with_options(
        self,
        *,
        token: str | GetToken | None = None,
        principal: str | None = None,
        timeout: float | None = None,
        retry: Retry | None = None,
    ) -> Self:
        """A client that differs in these, and shares this one's thread and connections. Closing one closes both."""
        tokens = None if token is None else _tokens(token)
        given: dict[str, Any] = {"tokens": tokens, "principal": principal, "timeout": timeout, "retry": retry}
        changes = {name: value for name, value in given.items() if value is not None}
        return self._as(type(self), replace(self._core, **changes))

    def _as(self, style: type[Style], caller: Caller) -> Style:
        client = style.__new__(style)
        Facade.__init__(client, self._bridge, caller)
        return client

    def _new_writer(self, ref: str, fields: EventsAppendFields) -> BatchWriter:
        return BatchWriter(partial(appending.send_events, self._core, ref), fields)


def _tokens(token: str | GetToken) -> Tokens:
    if not token or not (isinstance(token, str) or callable(token)):
        raise ValueError("A sessionlog client needs a token, or a function that gives one")
    return Tokens(token)


class Client(_Client):
    """The sessionlog API, in the blocking style. Threads may share it. Close it, or use it in a `with` block."""

    append = blocking(appending.append)
    read = blocking(reading.read)
    messages = blocking(reading.messages)
    history = blocking(reading.history)
    pages = iterated(reading.pages)
    follow = iterated(following.follow)
    frames = iterated(following.frames)
    upload_blob = blocking(blobs.upload_blob)
    download_blob = iterated(blobs.download_blob)
    read_blob = blocking(blobs.read_blob)
    feed = blocking(_feed.feed)
    consume = blocking(consuming.consume)

    search = blocking(sessions.search)
    list_sessions = blocking(sessions.list_sessions)
    get_session = blocking(sessions.get_session)
    put_session = blocking(sessions.put_session)
    patch_session = blocking(sessions.patch_session)
    fork = blocking(sessions.fork)
    list_generations = blocking(sessions.list_generations)
    list_leases = blocking(sessions.list_leases)
    reset = blocking(sessions.reset)
    erase = blocking(sessions.erase)
    redact = blocking(sessions.redact)
    create_share = blocking(sessions.create_share)
    list_shares = blocking(sessions.list_shares)
    delete_share = blocking(sessions.delete_share)
    create_read_token = blocking(sessions.create_read_token)
    get_policy = blocking(sessions.get_policy)
    get_token_holder = blocking(sessions.get_token_holder)
    stop = blocking(sessions.stop)
    acquire_lease = blocking(sessions.acquire_lease)
    renew_lease = blocking(sessions.renew_lease)
    release_lease = blocking(sessions.release_lease)
    write_draft = blocking(sessions.write_draft)
    read_draft = blocking(sessions.read_draft)

    @property
    def admin(self) -> Admin:
        return Admin(self._bridge, self._core)

    @property
    def aio(self) -> "AsyncClient":
        """The same client, in the other style."""
        return self._as(AsyncClient, self._core)

    def lease(self, ref: str, **fields: Unpack[LeaseOptions]) -> Run:
        """`with log.lease(ref) as run` acquires the lease, renews it meanwhile, and releases it."""
        return Run(self._bridge, LeasedRun(self._core, ref, fields))

    def writer(self, ref: str, **fields: Unpack[EventsAppendFields]) -> Writer:
        return Writer(self._bridge, self._new_writer(ref, fields))

    def paginate(self, method: Callable[P, Page], /, *args: P.args, **kwargs: P.kwargs) -> Generator[Page, None, None]:
        """Every page of a list, as in `log.paginate(log.list_sessions, prefix="chat/")`. For events, use `pages`."""
        yield (page := method(*args, **kwargs))
        while page.has_more:
            kwargs["after"] = page.next_cursor
            yield (page := method(*args, **kwargs))

    def close(self) -> None:
        """Ends the calls in progress, releases their leases, and ends the client's thread."""
        self._bridge.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(_Client):
    """The sessionlog API, for asyncio. Event loops may share it. Close it, or use it in an `async with` block."""

    append = awaited(appending.append)
    read = awaited(reading.read)
    messages = awaited(reading.messages)
    history = awaited(reading.history)
    pages = async_iterated(reading.pages)
    follow = async_iterated(following.follow)
    frames = async_iterated(following.frames)
    upload_blob = awaited(blobs.upload_blob)
    download_blob = async_iterated(blobs.download_blob)
    read_blob = awaited(blobs.read_blob)
    feed = awaited(_feed.feed)
    consume = awaited(consuming.consume)

    search = awaited(sessions.search)
    list_sessions = awaited(sessions.list_sessions)
    get_session = awaited(sessions.get_session)
    put_session = awaited(sessions.put_session)
    patch_session = awaited(sessions.patch_session)
    fork = awaited(sessions.fork)
    list_generations = awaited(sessions.list_generations)
    list_leases = awaited(sessions.list_leases)
    reset = awaited(sessions.reset)
    erase = awaited(sessions.erase)
    redact = awaited(sessions.redact)
    create_share = awaited(sessions.create_share)
    list_shares = awaited(sessions.list_shares)
    delete_share = awaited(sessions.delete_share)
    create_read_token = awaited(sessions.create_read_token)
    get_policy = awaited(sessions.get_policy)
    get_token_holder = awaited(sessions.get_token_holder)
    stop = awaited(sessions.stop)
    acquire_lease = awaited(sessions.acquire_lease)
    renew_lease = awaited(sessions.renew_lease)
    release_lease = awaited(sessions.release_lease)
    write_draft = awaited(sessions.write_draft)
    read_draft = awaited(sessions.read_draft)

    @property
    def admin(self) -> AsyncAdmin:
        return AsyncAdmin(self._bridge, self._core)

    @property
    def sync(self) -> Client:
        """The same client, in the other style."""
        return self._as(Client, self._core)

    def lease(self, ref: str, *, cancel_on_loss: bool = True, **fields: Unpack[LeaseOptions]) -> AsyncRun:
        """`async with log.lease(ref) as run` acquires the lease, renews it meanwhile, and releases it."""
        return AsyncRun(self._bridge, LeasedRun(self._core, ref, fields), cancel_on_loss)

    def writer(self, ref: str, **fields: Unpack[EventsAppendFields]) -> AsyncWriter:
        return AsyncWriter(self._bridge, self._new_writer(ref, fields))

    async def paginate(
        self, method: Callable[P, Awaitable[Page]], /, *args: P.args, **kwargs: P.kwargs
    ) -> AsyncGenerator[Page, None]:
        """Every page of a list, as in `log.paginate(log.list_sessions, prefix="chat/")`. For events, use `pages`."""
        yield (page := await method(*args, **kwargs))
        while page.has_more:
            kwargs["after"] = page.next_cursor
            yield (page := await method(*args, **kwargs))

    async def aclose(self) -> None:
        """Ends the calls in progress, releases their leases, and ends the client's thread."""
        await self._bridge.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
