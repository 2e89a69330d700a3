from typing import Literal

HistoryFault = Literal["partial", "aged_out", "timed_reset", "changed", "redacted", "unreadable"]


class HistoryError(Exception):
    """Raised in place of a history that is not whole. An outage is a `SessionlogError`, as everywhere in the client."""

    def __init__(self, ref: str, fault: HistoryFault, detail: str) -> None:
        super().__init__(ref, fault, detail)
        self.ref = ref
        self.fault = fault
        self.detail = detail

    def __str__(self) -> str:
        return f"The history of {self.ref!r} cannot be used: {self.detail}"
