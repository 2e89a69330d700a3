import pytest
from agents import set_trace_processors, set_tracing_disabled

from sessionlog.adapters.openai_agents import SessionlogSession

set_tracing_disabled(True)
set_trace_processors([])


@pytest.fixture
def session(proxied):
    return SessionlogSession("s", proxied.aio)


@pytest.fixture
def elsewhere(tenant):
    """Opens the session with an empty cache, as another process would."""
    return lambda **options: SessionlogSession("s", tenant.client(), **options)
