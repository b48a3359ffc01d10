import asyncio

import pytest

from barncount.web.app import listen, make_app, serving_web

POST = b"POST /sign-in HTTP/1.1\r\nHost: a\r\nOrigin: http://a\r\nContent-Length: 99\r\n\r\nkey"


@pytest.mark.parametrize("sent", [b"", POST[:30], POST], ids=["nothing", "headers", "body"])
def test_a_stalled_request_is_closed_without_a_traceback(sent, monkeypatch, caplog):
    async def stall():
        listener = listen("127.0.0.1", 0)
        async with serving_web(make_app(None), listener, None, None):
            reader, writer = await asyncio.open_connection(*listener.getsockname())
            writer.write(sent)
            answer = await asyncio.wait_for(reader.read(), 20)
            writer.close()
        return answer

    monkeypatch.setattr("barncount.web.stalls.PATIENCE_SECONDS", 0.3)
    assert asyncio.run(stall()) == b""
    assert "Traceback" not in caplog.text
