import asyncio
import inspect
from collections.abc import Awaitable

from ..types import GetToken
from .callbacks import on_callers_loop


class Tokens:
    """Gives the token for each request."""

    def __init__(self, source: str | GetToken, *, remember: bool = False) -> None:
        self._source = source
        self._remember = remember
        self._remembered: str | None = None
        self.renewable = callable(source)

    def remembering(self) -> "Tokens":
        """Asks again only after a refusal. A renewal cannot wait for an event loop that the caller is blocking."""
        return Tokens(self._source, remember=True)

    @property
    def remembers(self) -> bool:
        return self._remembered is not None

    def forget(self) -> None:
        self._remembered = None

    async def get(self) -> str:
        if isinstance(self._source, str):
            return self._source
        token = self._remembered or await _ask(self._source)
        if self._remember:
            self._remembered = token
        return token


async def _ask(get_token: GetToken) -> str:
    try:
        # On this thread, a function that blocks would hold up every renewal.
        token = get_token() if inspect.iscoroutinefunction(get_token) else await asyncio.to_thread(get_token)
    except SystemExit as error:
        # It would end the client's thread, and leave every caller waiting.
        raise RuntimeError(f"The token function exited: {error}") from error
    return await on_callers_loop(token) if isinstance(token, Awaitable) else token
