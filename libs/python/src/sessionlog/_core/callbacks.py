"""Runs the caller's own functions where the caller is, and never on the client's thread."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from concurrent.futures import Future
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Callback:
    function: Callable[[], Any]
    outcome: Future[Any] = field(default_factory=Future)


@dataclass(frozen=True)
class Origin:
    """Where a call came from."""

    post: Callable[[Callback], None]
    loop: asyncio.AbstractEventLoop | None


origin: ContextVar[Origin] = ContextVar("origin")


async def call_back(function: Callable[..., Any], *arguments: object) -> Any:
    """In the thread or the task that is waiting for the present call."""
    callback = Callback(lambda: function(*arguments))
    origin.get().post(callback)
    result, error = await asyncio.wrap_future(callback.outcome)
    if error:
        raise error
    return result


async def listed(items: Iterable[T]) -> Sequence[T]:
    """A lazy iterable is the caller's code: it may block, belong to its thread, or use the client itself."""
    return items if isinstance(items, list | tuple) else await call_back(list, items)


async def on_callers_loop(awaitable: Awaitable[T]) -> T:
    """Also for background work, for which nobody is waiting."""

    async def wait() -> T:
        return await awaitable

    loop = origin.get().loop
    return await (asyncio.wrap_future(asyncio.run_coroutine_threadsafe(wait(), loop)) if loop else awaitable)
