import pytest
from adapter_openai_agents.script import REF, said
from support.damage import redact_text

pytestmark = pytest.mark.anyio

ASKED = said("question")
THOUGHT = {"type": "reasoning", "id": "rs", "summary": []}
BARE_CALL = {"type": "function_call", "call_id": "c1", "name": "refund", "arguments": "{}"}
CALL = {**BARE_CALL, "id": "fc"}
RESULT = {"type": "function_call_output", "call_id": "c1", "output": "refunded"}
SHELL = {"type": "shell_call", "call_id": "c2", "action": {"commands": ["ls"]}}
LISTING = {"type": "shell_call_output", "call_id": "c2", "output": []}
SUMMARY = {"type": "compaction", "encrypted_content": "opaque"}
ANSWER = {"type": "message", "id": "msg", "role": "assistant", "content": "answer"}


@pytest.mark.parametrize(
    ("items", "redacted", "left"),
    [
        ([ASKED, ANSWER], ASKED, [said("[redacted]"), ANSWER]),
        ([ASKED, THOUGHT, ANSWER], ANSWER, [ASKED, {"role": "assistant", "content": "[redacted]"}]),
        ([CALL, RESULT], RESULT, [CALL, {**RESULT, "output": "[redacted]"}]),
        ([ASKED, THOUGHT, CALL, RESULT], CALL, [ASKED]),
        ([THOUGHT, CALL, RESULT, ANSWER], THOUGHT, [BARE_CALL, RESULT, ANSWER]),
        ([SHELL, CALL, LISTING, RESULT], LISTING, [CALL, RESULT]),
        ([ASKED, SUMMARY, ANSWER], SUMMARY, [ANSWER]),
    ],
    ids=["question", "answer", "result", "call", "reasoning", "other result", "compaction"],
)
async def test_what_is_left_is_a_list_that_a_provider_accepts(session, log, items, redacted, left):
    await session.add_items(items)
    await session.get_items()
    log.redact(REF, [items.index(redacted) + 1])

    assert await session.get_items() == left
    assert await session.pop_item() == left[-1]


async def test_a_redacted_tombstone_brings_nothing_back(session, log):
    await session.add_items([ASKED, ANSWER])
    await session.pop_item()
    redact_text(log, REF, "", type="openai.tombstone")

    assert await session.get_items() == [ASKED]
