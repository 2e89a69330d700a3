import io
import random

import pytest
from support import answer, cut_after, drop_answer

import sessionlog

CONTENT = random.Random(3).randbytes(600_000)


def test_takes_every_kind_of_source(log, tmp_path):
    (path := tmp_path / "file").write_bytes(CONTENT)
    sources = [CONTENT, bytearray(CONTENT), path, io.BytesIO(CONTENT), iter([CONTENT[:5], b"", CONTENT[5:]])]

    (id,) = {log.upload_blob("main", source).id for source in sources}
    log.append("main", {"type": "file", "data": None, "blobs": [id]})
    assert log.read_blob("main", id) == CONTENT
    assert log.read_blob("main", id, offset=5, length=3) == CONTENT[5:8]
    assert log.read_blob("main", id, offset=599_999, length=10) == CONTENT[-1:]
    with pytest.raises(sessionlog.RangeNotSatisfiable) as raised:
        log.read_blob("main", id, offset=600_000)
    assert raised.value.limit == 600_000


@pytest.mark.anyio
@pytest.mark.parametrize("content", [b"", "é".encode()])
async def test_takes_an_async_source_and_gives_the_type_back(log, content):
    async def pieces():
        yield content

    blob = await log.aio.upload_blob("main", pieces(), content_type="image/png")
    await log.aio.append("main", {"type": "file", "data": None, "blobs": [blob.id]})

    assert [piece async for piece in log.aio.download_blob("main", blob.id)] == [
        sessionlog.BlobPiece(data=content, size=len(content), content_type="image/png")
    ]


def test_a_download_goes_on_for_as_long_as_it_gets_further(proxied, proxy):
    blob = proxied.upload_blob("main", CONTENT)
    proxied.append("main", {"type": "file", "data": None, "blobs": [blob.id]})
    rule = proxy.fail("GET", cut_after(50_000), times=8)

    assert proxied.read_blob("main", blob.id) == CONTENT
    assert rule.hits == 8


def test_bytes_are_sent_again_and_a_stream_is_not(proxied, proxy):
    proxy.fail("POST", drop_answer, times=2)

    with pytest.raises(sessionlog.Unavailable):
        proxied.upload_blob("main", io.BytesIO(CONTENT))
    assert len(proxy.requests) == 1
    assert proxied.upload_blob("main", CONTENT).bytes == len(CONTENT)


def test_a_source_that_fails_raises_its_own_error(log, tmp_path):
    def pieces():
        yield b"a"
        raise OSError("The disk is gone")

    with pytest.raises(OSError, match="disk is gone"):
        log.upload_blob("main", pieces())
    with pytest.raises(FileNotFoundError):
        log.upload_blob("main", tmp_path / "missing")
    with pytest.raises(sessionlog.InvalidRequest, match="must give bytes, not str"):
        log.upload_blob("main", io.StringIO("text"))
    with pytest.raises(sessionlog.InvalidRequest, match="content_type"):
        log.upload_blob("main", b"a", content_type="a\r\nb: c")


def test_a_login_page_is_not_a_blob(proxied, proxy):
    proxy.fail("GET", answer(200, "<html>"))

    with pytest.raises(sessionlog.BadResponse):
        proxied.read_blob("main", "a" * 64)
