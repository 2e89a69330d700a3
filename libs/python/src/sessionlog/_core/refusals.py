"""Finds the exception for what a server, or a proxy in front of it, has answered."""

import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from .. import errors
from .json_text import parse

CLASS_OF_CODE = {
    kind.CODE: kind
    for kind in vars(errors).values()
    if isinstance(kind, type) and issubclass(kind, errors.SessionlogError) and "CODE" in vars(kind)
}

_CLASS_OF_STATUS = {
    401: errors.Unauthenticated,
    403: errors.PermissionDenied,
    408: errors.Unavailable,
    413: errors.TooLarge,
    429: errors.RateLimited,
}


def error_of_problem(problem: dict[str, Any], retry_after: float | None = None) -> errors.SessionlogError:
    # Callers take NotFound to say that a session is not there, and so that it has been erased.
    if problem.get("reason") == "no_such_route" or not isinstance(problem.get("code"), str):
        problem = {**problem, "code": errors.BadResponse.CODE}
    kind = CLASS_OF_CODE.get(problem["code"], errors.SessionlogError)
    return kind(problem.get("detail", "The server refused without a reason"), problem, retry_after)


def error_of_response(response: httpx.Response) -> errors.SessionlogError:
    status, retry_after = response.status_code, _seconds(response.headers.get("retry-after", ""))
    with suppress(ValueError):
        body = parse(response.text)
        # A proxy's own JSON may have a `code` too, such as ECONNREFUSED.
        if isinstance(body, dict) and isinstance(body.get("code"), str) and "detail" in body:
            return error_of_problem({"status": status, **body}, retry_after)
    kind = errors.Unavailable if status >= 500 else _CLASS_OF_STATUS.get(status, errors.BadResponse)
    return kind(f"The server answered HTTP {status}", {"status": status}, retry_after)


def _seconds(retry_after: str) -> float | None:
    try:
        if retry_after.replace(".", "").isdigit():
            return float(retry_after)
        return max(0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    except ValueError:
        return None
