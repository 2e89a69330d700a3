"""Makes a method of either style from one of the core's functions, with its signature and its docstring."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Generator
from functools import wraps
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from ._bridge import Bridge

Core = TypeVar("Core")
P = ParamSpec("P")
T = TypeVar("T")


class Facade(Generic[Core]):
    """The public face of an object that lives on the client's thread."""

    def __init__(self, bridge: Bridge, core: Core) -> None:
        self._bridge = bridge
        self._core = core


def blocking(function: Callable[Concatenate[Core, P], Awaitable[T]]) -> Callable[Concatenate[Facade[Core], P], T]:
    @wraps(function)
    def method(self: Facade[Core], /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self._bridge.block(lambda: function(self._core, *args, **kwargs))

    return method


def awaited(
    function: Callable[Concatenate[Core, P], Awaitable[T]],
) -> Callable[Concatenate[Facade[Core], P], Coroutine[Any, Any, T]]:
    @wraps(function)
    async def method(self: Facade[Core], /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._bridge.wait(lambda: function(self._core, *args, **kwargs))

    return method


def iterated(
    function: Callable[Concatenate[Core, P], AsyncGenerator[T, None]],
) -> Callable[Concatenate[Facade[Core], P], Generator[T, None, None]]:
    @wraps(function)
    def method(self: Facade[Core], /, *args: P.args, **kwargs: P.kwargs) -> Generator[T, None, None]:
        return self._bridge.iterate(function(self._core, *args, **kwargs))

    return method


def async_iterated(
    function: Callable[Concatenate[Core, P], AsyncGenerator[T, None]],
) -> Callable[Concatenate[Facade[Core], P], AsyncGenerator[T, None]]:
    @wraps(function)
    def method(self: Facade[Core], /, *args: P.args, **kwargs: P.kwargs) -> AsyncGenerator[T, None]:
        return self._bridge.iterate_async(function(self._core, *args, **kwargs))

    return method
