import os

import pytest

from sessionlog.adapters.langgraph import SessionlogSaver

os.environ["LANGSMITH_TRACING_V2"] = "false"


@pytest.fixture
def saver(log):
    return SessionlogSaver(log)


@pytest.fixture
def elsewhere(tenant):
    """Makes a saver with an empty cache, as another process would have."""
    return lambda **options: SessionlogSaver(tenant.client(), **options)
