"""A real sessionlog, and tenants in it."""

import base64
import hmac
import json
import os
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from uuid import uuid4

import sessionlog

ROOT = Path(__file__).parents[4]
QUICK_RETRY = sessionlog.Retry(min_delay=0.01, max_delay=0.05)


def _encode(content):
    return base64.urlsafe_b64encode(content).rstrip(b"=")


class Stack:
    def __init__(self, data_dir):
        self.data_dir = Path(data_dir)
        self.url = json.loads((self.data_dir / "connection.json").read_text())["url"]
        self._key = json.loads((self.data_dir / "keys.json").read_text())["signing"][0]

    def token(self, tenant, principal, scope, ttl_seconds):
        """As `sessionlog token` signs it, without starting a process for each."""
        now = int(time.time())
        header = {"alg": "HS256", "kid": self._key["kid"]}
        claims = {"tenant": tenant, "sub": principal, "scope": scope, "jti": uuid4().hex}
        parts = (header, {**claims, "iat": now, "exp": now + ttl_seconds})
        signed = b".".join(_encode(json.dumps(part).encode()) for part in parts)
        secret = base64.urlsafe_b64decode(self._key["secret"] + "==")
        return (signed + b"." + _encode(hmac.digest(secret, signed, "sha256"))).decode()


@contextmanager
def running_stack():
    """The one that `npm run test:python` has started for all environments, or else a new one from the build."""
    if shared := os.environ.get("TEST_DATA_DIR"):
        yield Stack(shared)
        return
    env = {name: value for name, value in os.environ.items() if not name.startswith("SESSIONLOG_")}
    with tempfile.TemporaryDirectory(prefix="sessionlog-test-") as folder:
        # Under root, Postgres runs as another user, who has to reach its files.
        os.chmod(folder, 0o755)
        data_dir = Path(folder, "data")
        command = ["node", ROOT / "dist/apps/cli/src/main.js", "--data-dir", data_dir, "up", "--port", "0"]
        with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as up:
            try:
                assert any("#token=" in line for line in up.stdout), "`sessionlog up` ended early"
                yield Stack(data_dir)
            finally:
                up.terminate()
                up.communicate()


class Tenant(ExitStack):
    """A tenant that no other test has. It closes its clients at the end."""

    def __init__(self, stack):
        super().__init__()
        self.stack = stack
        self.name = f"tenant-{uuid4()}"

    def token(self, principal="alice", scope="read write", ttl_seconds=3600):
        return self.stack.token(self.name, principal, scope, ttl_seconds)

    def client(self, name="alice", scope="read write", *, url=None, **options):
        """A blocking client. Its `aio` is the other style."""
        options = {"token": self.token(name, scope), "retry": QUICK_RETRY, **options}
        return self.enter_context(sessionlog.Client(url or self.stack.url, **options))
