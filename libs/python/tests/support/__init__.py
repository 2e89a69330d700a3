import time

from .proxy import Proxy, answer, cut_after, drop_answer, drop_request, hang, then_forward
from .stack import ROOT, Stack, Tenant

__all__ = [
    "ROOT",
    "Proxy",
    "Stack",
    "Tenant",
    "answer",
    "cut_after",
    "drop_answer",
    "drop_request",
    "eventually",
    "hang",
    "message",
    "then_forward",
]


def eventually(condition, timeout=30):
    """Gives the condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "The condition never came true"
        time.sleep(0.02)
    return value


def message(data, role="user"):
    return {"type": "message", "role": role, "data": data}
