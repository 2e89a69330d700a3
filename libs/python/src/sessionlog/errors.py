"""An exception for each kind of problem."""

from collections.abc import Mapping
from typing import Any, ClassVar

from .api import SeqRange
from .types import History


class SessionlogError(Exception):
    """The base of them all. A code that this version has not heard of is raised as this class."""

    CODE: ClassVar[str] = "UNKNOWN"
    RETRYABLE: ClassVar[bool] = False

    def __init__(self, detail: str, problem: Mapping[str, Any] | None = None, retry_after: float | None = None) -> None:
        super().__init__(detail)
        self.detail = detail
        self.problem: Mapping[str, Any] = problem or {}
        """The server's whole problem body."""
        self.code: str = self.problem.get("code", self.CODE)
        self.status: int | None = self.problem.get("status")
        """None if no server answered."""
        self.retryable: bool = self.problem.get("retryable", self.RETRYABLE)
        self.retry_after = retry_after
        """In seconds."""


class InvalidRequest(SessionlogError):
    CODE = "INVALID_REQUEST"


class Unauthenticated(SessionlogError):
    CODE = "UNAUTHENTICATED"


class PermissionDenied(SessionlogError):
    CODE = "PERMISSION_DENIED"


class NotFound(SessionlogError):
    CODE = "NOT_FOUND"


class MethodNotAllowed(SessionlogError):
    CODE = "METHOD_NOT_ALLOWED"


class AlreadyExists(SessionlogError):
    CODE = "ALREADY_EXISTS"


class SeqConflict(SessionlogError):
    CODE = "SEQ_CONFLICT"

    @property
    def last_seq(self) -> int:
        return int(self.problem["last_seq"])

    @property
    def generation(self) -> int:
        return int(self.problem["generation"])


class DraftGap(SessionlogError):
    CODE = "DRAFT_GAP"

    @property
    def next_index(self) -> int:
        return int(self.problem["next_index"])


class IdempotencyKeyReused(SessionlogError):
    CODE = "IDEMPOTENCY_KEY_REUSED"


class OnHold(SessionlogError):
    CODE = "ON_HOLD"


class StateChanged(SessionlogError):
    CODE = "STATE_CHANGED"


class PolicyChanged(SessionlogError):
    CODE = "POLICY_CHANGED"


class LeaseHeld(SessionlogError):
    CODE = "LEASE_HELD"

    @property
    def holder(self) -> str:
        return str(self.problem["holder"])

    @property
    def expires_at(self) -> str:
        return str(self.problem["expires_at"])


class LeaseLost(SessionlogError):
    """The base of the two ways in which a runner stops being the session's writer."""


class LeaseExpired(LeaseLost):
    CODE = "LEASE_EXPIRED"


class SessionTakenOver(LeaseLost):
    CODE = "SESSION_TAKEN_OVER"

    @property
    def reason(self) -> str:
        return str(self.problem["reason"])


class DataLoss(SessionlogError):
    CODE = "DATA_LOSS"

    @property
    def missing(self) -> SeqRange | None:
        missing = self.problem.get("missing")
        return SeqRange(from_seq=missing["from_seq"], to_seq=missing["to_seq"]) if missing else None

    @property
    def resume_cursor(self) -> str | None:
        """Reading after it accepts the loss. With None, read again from the start."""
        return self.problem.get("resume_cursor")


class TooLarge(SessionlogError):
    CODE = "TOO_LARGE"

    @property
    def limit(self) -> int | None:
        return self.problem.get("limit")


class UnsupportedMediaType(SessionlogError):
    CODE = "UNSUPPORTED_MEDIA_TYPE"


class RangeNotSatisfiable(SessionlogError):
    CODE = "RANGE_NOT_SATISFIABLE"

    @property
    def limit(self) -> int:
        """The blob's size."""
        return int(self.problem["limit"])


class QuotaExceeded(SessionlogError):
    CODE = "QUOTA_EXCEEDED"


class RateLimited(SessionlogError):
    CODE = "RATE_LIMITED"
    RETRYABLE = True


class InternalError(SessionlogError):
    """A bug in the server. Trying again will not help."""

    CODE = "INTERNAL"


class Unavailable(SessionlogError):
    """Also a network error or a timeout, which is then the `__cause__`. A write may or may not have happened."""

    CODE = "UNAVAILABLE"
    RETRYABLE = True


class BadResponse(SessionlogError):
    """An answer that the API does not define, such as a proxy's login page, or a path that the server does not have."""

    CODE = "BAD_RESPONSE"


class ClientClosed(SessionlogError):
    CODE = "CLIENT_CLOSED"


class IncompleteHistory(SessionlogError):
    """Messages are gone, or nobody can say whether they are."""

    CODE = "INCOMPLETE_HISTORY"

    history: History
    """What there is, with its `availability`, `reason` and `missing`."""
