"""What one SDK writes, the other reads."""

import json
import os
import subprocess

from support import ROOT, message

BIG = 2512292042121000001
ODD = "NUL \0, high \ud83d, low \ude00, whole 😀, \u2028"
LARGE = 7 * 1024 * 1024

PROGRAM = r"""
import assert from 'node:assert/strict';
import { SessionlogClient } from 'sessionlog/client';

const odd = 'NUL \0, high \ud83d, low \ude00, whole 😀, \u2028';
const large = 'x'.repeat(7 * 1024 * 1024) + odd;
const log = new SessionlogClient({ url: process.env.URL, token: process.env.TOKEN });

const { messages } = await log.history('from-python', { raw: true });
assert.equal(messages[0].raw, '[2512292042121000001,-2512292042121000001000]');
assert.deepEqual(messages[1].data, { [odd]: odd });
assert.ok(messages[2].data === large);

const events = [{ raw: '[2512292042121000001,-2512292042121000001000]' }, { data: { [odd]: odd } }, { data: large }];
const batch = events.map((event) => ({ type: 'message', role: 'user', ...event }));
await log.append('from-typescript', batch);
console.log(JSON.stringify(await log.append('from-python', batch, { idempotency_key: 'turn-1' })));
"""


def test_large_integers_nul_and_lone_surrogates_cross_both_ways(log, tenant):
    values = [[BIG, -BIG * 1000], {ODD: ODD}, "x" * LARGE + ODD]
    log.append("from-python", map(message, values), idempotency_key="turn-1")

    env = {**os.environ, "URL": tenant.stack.url, "TOKEN": tenant.token()}
    printed = subprocess.check_output(["node", "--input-type=module"], input=PROGRAM.encode(), cwd=ROOT, env=env)

    assert json.loads(printed)["replayed"] is True
    assert [event.data for event in log.history("from-typescript").messages] == values
    events = log.follow("from-typescript")
    assert [next(events).data for _ in values] == values
