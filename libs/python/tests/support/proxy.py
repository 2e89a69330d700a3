"""A loopback proxy in front of the gateway, which fails the requests that a test names.

A fault is a function of an `Exchange`: `proxy.fail("POST .*/events", drop_answer, times=2)`.
"""

import json
import re
import select
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.client import parse_headers
from socketserver import StreamRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit


def drop_request(exchange):
    """The server never sees it."""


def drop_answer(exchange):
    """The server does it, and the client never hears."""
    exchange.forward(limit=0)


def hang(exchange):
    """No answer, until the client gives up or `cut` is called."""
    exchange.connection.recv(1)


def cut_after(limit):
    """Passes on so many bytes of the answer, its head included."""
    return lambda exchange: exchange.forward(limit=limit)


def answer(status, body="", headers=None):
    """In place of the server. A body that is not a string is sent as JSON."""
    content = (body if isinstance(body, str) else json.dumps(body)).encode()
    lines = {"content-length": len(content), "connection": "close", **(headers or {})}
    head = f"HTTP/1.1 {status} Proxy\r\n" + "".join(f"{name}: {value}\r\n" for name, value in lines.items())
    return lambda exchange: exchange.connection.sendall(f"{head}\r\n".encode() + content)


def then_forward(action):
    """Calls `action` just before the request goes on."""
    return lambda exchange: (action(), exchange.forward())


@dataclass
class Rule:
    pattern: str
    fault: object
    times: float
    skip: int
    hits: int = 0


class Exchange(StreamRequestHandler):
    """One request: its `line`, such as `GET /v1/policy`, its `headers` and its `body`."""

    def handle(self):
        self.server.connections.add(self.connection)
        try:
            with suppress(OSError, ValueError):
                self.line = self.rfile.readline().decode().rpartition(" ")[0]
                self.headers = parse_headers(self.rfile)
                self.body = self._read_body()
                if self.line:
                    self.server.fault_for(self)(self)
        finally:
            self.server.connections.discard(self.connection)

    def forward(self, limit=None):
        replaced = ("connection", "content-length", "transfer-encoding")
        lines = [f"{name}: {value}" for name, value in self.headers.items() if name.lower() not in replaced]
        head = [f"{self.line} HTTP/1.1", *lines, f"content-length: {len(self.body)}", "connection: close", "", ""]
        with socket.create_connection(self.server.upstream) as upstream:
            upstream.sendall("\r\n".join(head).encode() + self.body)
            while self.connection not in select.select([upstream, self.connection], [], [])[0]:
                data = upstream.recv(65536)
                self.connection.sendall(data[:limit])
                if not data or (limit is not None and (limit := limit - len(data)) <= 0):
                    return

    def _read_body(self):
        if self.headers["transfer-encoding"] != "chunked":
            return self.rfile.read(int(self.headers["content-length"] or 0))
        body = bytearray()
        while len(chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)) > 2:
            body += chunk[:-2]
        return bytes(body)


class Proxy(ThreadingTCPServer):
    """It keeps no connection alive, so `connections` holds only those of requests in progress."""

    daemon_threads = True
    request_queue_size = 256

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), Exchange)
        self.upstream = (urlsplit(target).hostname, urlsplit(target).port)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.connections = set()
        self.requests = []
        self._rules = []
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def fail(self, pattern, fault, *, times=1, skip=0):
        """Gives the fault to requests whose line matches, after `skip` of them. `times` may be `math.inf`."""
        self._rules.append(rule := Rule(pattern, fault, times, skip))
        return rule

    def down(self):
        """Cuts what is open, and drops every request until `heal`."""
        self._rules.insert(0, Rule("", drop_request, float("inf"), 0))
        self.cut()

    def heal(self):
        self._rules = []

    def cut(self):
        for connection in list(self.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def seen(self, pattern):
        return [each for each in self.requests if re.search(pattern, each.line)]

    def fault_for(self, exchange):
        with self._lock:
            self.requests.append(exchange)
            for rule in self._rules:
                if rule.hits < rule.times and re.search(rule.pattern, exchange.line):
                    if rule.skip == 0:
                        rule.hits += 1
                        return rule.fault
                    rule.skip -= 1
            return Exchange.forward

    def __exit__(self, *_):
        self.shutdown()
        self.cut()
        self.server_close()
