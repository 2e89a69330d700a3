import pytest
from adapter_openai_agents.script import said
from support.stored import load_sessions


@pytest.mark.anyio
@pytest.mark.parametrize("release", ["0.2.0"])
async def test_goes_on_in_a_session_that_a_release_wrote(session, elsewhere, log, release):
    load_sessions(log, "openai-agents", release)
    await session.add_items([said("today")])

    assert await elsewhere().get_items() == [
        said("Refund it"),
        {"type": "function_call", "call_id": "call-refund", "name": "refund", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "call-refund", "output": "[redacted]"},
        *(said(str(number)) for number in range(1001)),
        said("today"),
    ]
