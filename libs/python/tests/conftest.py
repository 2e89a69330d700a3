import pytest
from support import Proxy, Tenant
from support.stack import running_stack


@pytest.fixture(scope="session")
def anyio_backend():
    """With it, `pytest.mark.anyio` runs an async test on asyncio."""
    return "asyncio"


@pytest.fixture(scope="session")
def stack():
    with running_stack() as stack:
        yield stack


@pytest.fixture
def proxy(stack):
    with Proxy(stack.url) as proxy:
        yield proxy


@pytest.fixture
def tenant(stack):
    with Tenant(stack) as tenant:
        yield tenant


@pytest.fixture
def log(tenant):
    """Alice's client, straight to the gateway. `log.aio` is the same in the async style."""
    return tenant.client()


@pytest.fixture
def proxied(proxy, tenant):
    """Alice's client, through `proxy`."""
    return tenant.client(url=proxy.url)


@pytest.fixture
def admin(tenant):
    return tenant.client("root", "admin").admin
