import asyncio
import os
import re
from collections.abc import AsyncGenerator, AsyncIterable, Callable, Iterable
from contextlib import aclosing
from functools import partial
from itertools import chain
from pathlib import Path

from ..api import BlobInfo
from ..errors import BadResponse, InvalidRequest, SessionlogError, TooLarge, Unavailable
from ..types import BlobPiece, BlobSource
from .callbacks import call_back
from .caller import Caller
from .decoding import decode
from .limits import BLOB_BYTES

PIECE_BYTES = 256 * 1024

Pieces = AsyncGenerator[bytes, None]


async def upload_blob(
    caller: Caller,
    ref: str,
    source: BlobSource,
    *,
    content_type: str = "application/octet-stream",
    principal: str | None = None,
) -> BlobInfo:
    """Stores up to 256 MiB in the session, without creating it. Name the `id` in an event's `blobs` within a day.

    An open file or an iterator can be read only once, so it gets only one try.
    """
    if not isinstance(content_type, str) or not re.fullmatch(r"[!-~]([ -~]*[!-~])?", content_type):
        raise InvalidRequest("content_type must be ASCII, and not empty")
    pieces, size = _open(source)
    if size is not None and size > BLOB_BYTES:
        raise TooLarge(f"A blob may have {BLOB_BYTES} bytes.", {"limit": BLOB_BYTES})
    fields, silence = {"ref": ref, "principal": principal}, caller.timeout_of("blob.upload")

    async def send() -> BlobInfo:
        async with (
            aclosing(pieces()) as content,
            caller.open("blob.upload", fields, {"content-type": content_type}, silence, content) as response,
        ):
            await response.aread()
            return decode(BlobInfo, response.text)

    return await (send() if size is None else caller.retrying(send))


async def download_blob(
    caller: Caller, ref: str, id: str, *, offset: int = 0, length: int | None = None, principal: str | None = None
) -> AsyncGenerator[BlobPiece, None]:
    """A blob, or a range of it, in one piece or more. It goes on after a lost connection, and never ends early."""
    if not isinstance(offset, int) or offset < 0 or not (length is None or (isinstance(length, int) and length > 0)):
        raise InvalidRequest("offset must be a whole number from 0, and length one from 1")
    end = None if length is None else offset + length
    attempt = 0
    while True:
        headers = {"range": f"bytes={offset}-{end - 1 if end else ''}"} if offset or end else {}
        try:
            async with caller.open("blob.read", {"ref": ref, "id": id, "principal": principal}, headers) as response:
                stated = response.headers.get("x-blob-bytes", "")
                if not stated.isdecimal() or (headers and response.status_code != 206):
                    raise BadResponse("The answer is not the blob")
                size = int(stated)
                piece = partial(BlobPiece, size=size, content_type=response.headers.get("content-type", ""))
                if size == 0:
                    yield piece(data=b"")
                async for data in response.aiter_bytes():
                    attempt, offset = 0, offset + len(data)
                    yield piece(data=data)
            if offset >= min(end or size, size):
                return
            raise Unavailable("The download ended early")
        except SessionlogError as error:
            # Asking for the rest is also how it learns why a download was cut off.
            attempt += 1
            await caller.before_retry(attempt, error)


async def read_blob(
    caller: Caller, ref: str, id: str, *, offset: int = 0, length: int | None = None, principal: str | None = None
) -> bytes:
    """`download_blob`, into memory."""
    pieces = download_blob(caller, ref, id, offset=offset, length=length, principal=principal)
    return b"".join([piece.data async for piece in pieces])


def _open(source: BlobSource) -> tuple[Callable[[], Pieces], int | None]:
    """What reads the source, and its size if it can be read again."""
    if isinstance(source, str):
        try:
            source = source.encode()
        except UnicodeEncodeError as error:
            raise InvalidRequest("A blob's text must be well-formed Unicode") from error
    if isinstance(source, bytes | bytearray | memoryview):
        content = bytes(source)
        return partial(_slices, content), len(content)
    if isinstance(source, os.PathLike):
        path = Path(source)
        return partial(_file, path), path.stat().st_size if path.is_file() else None
    if hasattr(source, "read"):
        return partial(_pulled, lambda: source.read(PIECE_BYTES), b""), None
    if isinstance(source, AsyncIterable):
        return partial(_pulled, partial(anext, aiter(source), None), None), None
    if isinstance(source, Iterable):
        # `chain` leaves the call of `__iter__` to the caller's thread too.
        return partial(_pulled, partial(next, chain(source), None), None), None
    raise InvalidRequest(f"A blob cannot be made of a {type(source).__name__}")


async def _slices(content: bytes) -> Pieces:
    for start in range(0, len(content), PIECE_BYTES):
        yield content[start : start + PIECE_BYTES]


async def _file(path: Path) -> Pieces:
    with await asyncio.to_thread(lambda: path.open("rb")) as file:
        while piece := await asyncio.to_thread(file.read, PIECE_BYTES):
            yield piece


async def _pulled(pull: Callable[[], object], end: bytes | None) -> Pieces:
    while (piece := await call_back(pull)) != end:
        if not isinstance(piece, bytes | bytearray | memoryview):
            raise InvalidRequest(f"A blob's source must give bytes, not {type(piece).__name__}")
        yield bytes(piece)
