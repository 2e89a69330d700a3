from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ... import EventPage
from .parts import whole_calls
from .records import Record


@dataclass(frozen=True)
class Mirror:
    """A copy of a session's current generation, as of `page`."""

    # In the order of `seq`.
    stored: Sequence[Record]
    page: EventPage
    # None if it has events of every type.
    types: Sequence[str] | None

    @cached_property
    def records(self) -> list[Record]:
        """Those of the calls that were stored whole."""
        return whole_calls(self.stored)
