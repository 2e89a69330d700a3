"""Writes this adapter's part of the release's data set, for `npm run fixtures`."""

import pytest
from adapter_openai_agents.script import REF, call, said
from support.damage import redact_text
from support.stored import save_sessions


@pytest.mark.anyio
async def test_writes_the_data_set(session, log):
    result = {"type": "function_call_output", "call_id": "call-refund", "output": "Card 4111"}
    await session.add_items([said("Refund it"), call("refund").model_dump(exclude_none=True), result, said("popped")])
    await session.pop_item()
    await session.add_items([said(str(number)) for number in range(1001)])
    redact_text(log, REF, "Card 4111")

    assert save_sessions(log, "openai-agents", REF) >= {"message", "openai.tombstone", "sessionlog.part"}
