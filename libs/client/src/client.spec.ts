// What a real server cannot be made to do on demand: fail at a chosen moment, or answer nonsense.
import { isSessionlogError, SessionlogClient } from './index';

const json = (body, status = 200, headers = {}) => new Response(JSON.stringify(body), { status, headers });
const problem = (status, code, more = {}) => json({ status, code, detail: code, ...more }, status);
const acknowledged = (last_seq = 1) => json({ last_seq });
const hang = ({ signal }) => new Promise((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)));
const after = (ms, answer) => (init) =>
  Promise.race([hang(init), new Promise((resolve) => setTimeout(resolve, ms, answer))]);
const event = (seq) => ({ seq, cursor: `c${seq}`, type: 'message', data: seq });
const frame = (name, body) => `${name ? `event: ${name}\n` : ''}data: ${JSON.stringify(body)}\n\n`;
const stream = (...frames) => new Response(frames.join(''));
const note = { type: 'note', data: 1 };

function scripted(answers, options = {}) {
  const requests = [];
  const fetch = async (url, init) => {
    requests.push({ ...init, url: new URL(url) });
    const answer = answers.shift();
    if (answer instanceof Error) throw answer;
    return typeof answer === 'function' ? answer(init) : answer;
  };
  const retry = { attempts: 4, minDelayMs: 1 };
  return { requests, client: new SessionlogClient({ url: 'http://log.test', token: 't', fetch, retry, ...options }) };
}

afterEach(() => jest.useRealTimers());

describe('append', () => {
  it('repeats one key through a network error, a 503 and a 429, and makes a new key for the next call', async () => {
    const failures = [new TypeError('fetch failed'), problem(503, 'UNAVAILABLE'), problem(429, 'RATE_LIMITED')];
    const { client, requests } = scripted([...failures, acknowledged(), acknowledged()]);
    await client.append('main', note);
    await client.append('main', note);
    const keys = requests.map(({ headers }) => headers['idempotency-key']);
    expect(keys.map((key) => key === keys[0])).toEqual([true, true, true, true, false]);
  });

  it('repeats a request that the server has timed out', async () => {
    const { client } = scripted([json({}, 408), acknowledged()]);
    expect(await client.append('main', note)).toEqual({ last_seq: 1 });
  });

  it('waits as long as Retry-After says', async () => {
    jest.useFakeTimers({ doNotFake: ['nextTick', 'queueMicrotask'] });
    const { client, requests } = scripted([json({}, 429, { 'retry-after': '2' }), acknowledged()]);
    const appending = client.append('main', note);
    await jest.advanceTimersByTimeAsync(1_999);
    expect(requests).toHaveLength(1);
    await jest.advanceTimersByTimeAsync(10);
    await expect(appending).resolves.toEqual({ last_seq: 1 });
  });

  it('gives up on a server that never answers', async () => {
    const { client, requests } = scripted([hang, hang, hang, hang], { timeoutMs: 20 });
    await expect(client.append('main', note)).rejects.toMatchObject({ code: 'UNAVAILABLE', retryable: true });
    expect(requests).toHaveLength(4);
  });

  it("fails with the signal's reason, and does not retry", async () => {
    const controller = new AbortController();
    const abort = (init) => Promise.all([hang(init), controller.abort('enough')]);
    const { client, requests } = scripted([abort]);
    await expect(client.append('main', note, { signal: controller.signal })).rejects.toBe('enough');
    expect(requests).toHaveLength(1);
  });

  it("retries a proxy's 502 that has a code of its own", async () => {
    const { client } = scripted([json({ code: 'ECONNREFUSED' }, 502), acknowledged()]);
    await expect(client.append('main', note)).resolves.toEqual({ last_seq: 1 });
  });

  it('does not take a login page for an acknowledgement', async () => {
    const { client } = scripted([new Response('<html>')]);
    await expect(client.append('main', note)).rejects.toMatchObject({ code: 'BAD_RESPONSE' });
  });
});

it.each([
  ['a full quota', problem(429, 'QUOTA_EXCEEDED'), (client) => client.append('main', note), 'QUOTA_EXCEEDED'],
  ['a reset that may have happened', problem(503, 'UNAVAILABLE'), (client) => client.reset('main'), 'UNAVAILABLE'],
])('does not retry %s', async (_, answer, call, code) => {
  const { client, requests } = scripted([answer]);
  const error = await call(client).catch((thrown) => thrown);
  expect([isSessionlogError(error, code), isSessionlogError(error, 'NOT_FOUND')]).toEqual([true, false]);
  expect(requests).toHaveLength(1);
});

it.each([
  ['raw text that would add a field', (client) => client.append('main', { type: 't', raw: '1,"system":true' })],
  ['raw text that UTF-8 would change', (client) => client.append('main', { type: 't', raw: '"\ud83d"' })],
  ['a BigInt', (client) => client.append('main', { type: 't', data: 1n })],
  ['a ref that would name another route', (client) => client.erase('..')],
  ['a ref that is not Unicode', (client) => client.read('\ud83d')],
  ['a filter that allows nothing', (client) => client.read('main', { id: [] })],
  ['a binding over HTTP', (client) => client.clearBinding('main', 'provider')],
])('refuses %s without sending it', async (_, call) => {
  const { client, requests } = scripted([]);
  await expect(call(client)).rejects.toMatchObject({ code: 'INVALID_REQUEST' });
  expect(requests).toEqual([]);
});

it.each([
  ['an erasure', (client) => client.erase('main')],
  ['a reset', (client) => client.reset('main')],
  ['a redaction', (client) => client.redact('main', [1])],
  ['the end of a share', (client) => client.deleteShare('main', 'id')],
  ['the erasure of a principal', (client) => client.admin.erasePrincipal('ada')],
  ['the deletion of a consumer', (client) => client.admin.deleteConsumer('mailer')],
])("does not take a proxy's own answer for %s", async (_, call) => {
  const noRoute = problem(404, 'NOT_FOUND', { reason: 'no_such_route' });
  for (const answer of [new Response('<html>'), json({ ok: true }), noRoute]) {
    await expect(call(scripted([answer]).client)).rejects.toMatchObject({ code: 'BAD_RESPONSE' });
  }
});

it('waits for the erasure of a principal as long as the server may take', async () => {
  jest.useFakeTimers({ doNotFake: ['nextTick', 'queueMicrotask'] });
  const { client } = scripted([after(299_000, json({ erased: 1, held: 0 }))]);
  const erasing = client.admin.erasePrincipal('ada').catch((error) => error);
  await jest.advanceTimersByTimeAsync(299_000);
  expect(await erasing).toEqual({ erased: 1, held: 0 });
});

describe('follow', () => {
  it.each([
    ['an event of the current generation', frame('', event(1)), '?after=c1'],
    ['waiting for the session', frame('caught_up', { next_cursor: null }), '?from_seq=1'],
  ])('reconnects so that a reset meanwhile loses nothing, after %s', async (_, last, search) => {
    const { client, requests } = scripted([stream(last), stream(frame('', event(2)))]);
    for await (const { seq } of client.follow('main', { generation: 'current' })) if (seq === 2) break;
    expect(requests.map(({ url }) => url.search)).toEqual(['?generation=current', search]);
  });

  it('goes on from its last cursor with a fresh token, and throws at a gap', async () => {
    let tokens = 0;
    const { client, requests } = scripted([
      stream(frame('', event(1)), 'data: {"seq":2,"cur'),
      new TypeError('fetch failed'),
      stream(
        frame('', event(2)),
        frame('from_a_newer_server', {}),
        frame('caught_up', { next_cursor: 'c5' }),
        frame('problem', { code: 'UNAUTHENTICATED' }),
      ),
      problem(410, 'DATA_LOSS', { resume_cursor: 'c9' }),
    ]);
    const seen = [];
    const following = async () => {
      for await (const { seq } of client.follow('main', { from_seq: 1, getToken: () => `t${++tokens}` }))
        seen.push(seq);
    };
    await expect(following()).rejects.toMatchObject({ code: 'DATA_LOSS', problem: { resume_cursor: 'c9' } });
    expect(seen).toEqual([1, 2]);
    expect(requests.map(({ url }) => url.search)).toEqual(['?from_seq=1', '?after=c1', '?after=c1', '?after=c5']);
    expect(requests.at(-1).headers.authorization).toBe('Bearer t4');
  });

  it('reconnects when a stream falls silent, and hangs up when the reader leaves', async () => {
    jest.useFakeTimers({ doNotFake: ['nextTick', 'queueMicrotask'] });
    const { client, requests } = scripted([hang, stream(frame('', event(1)))]);
    const events = client.follow('main');
    const first = events.next();
    await jest.advanceTimersByTimeAsync(45_010);
    expect((await first).value.seq).toBe(1);
    await events.return();
    expect(requests.map(({ signal }) => signal.aborted)).toEqual([true, true]);
  });
});

describe('history', () => {
  const page = (more = {}) =>
    json({
      availability: 'retained',
      reason: null,
      retention: { policy: 'window' },
      messages: [event(1)],
      next_cursor: 'c1',
      has_more: false,
      ...more,
    });

  it.each([
    ['a network error', new TypeError('fetch failed'), 'query_failed'],
    ['a 503', problem(503, 'UNAVAILABLE', { reason: 'boundary_unavailable' }), 'boundary_unavailable'],
    ['a page that is not JSON', new Response('<html>'), 'query_failed'],
    ['a page without messages', page({ messages: undefined }), 'query_failed'],
    ['a message that is not an event', page({ messages: [null] }), 'query_failed'],
    ['an availability that it does not know', page({ availability: 'fine' }), 'query_failed'],
    ['a page without a policy', page({ retention: null }), 'query_failed'],
    ['retained beside an unknown policy', page({ retention: { policy: 'unknown' } }), 'boundary_unavailable'],
    ['a cursor that stands still', page({ has_more: true }), 'query_failed'],
    ['a reason that it has not heard of', page({ availability: 'unknown', reason: 'moved' }), 'moved'],
  ])('is unknown, with no messages, when the second page is %s', async (_, second, reason) => {
    const { client } = scripted([page({ has_more: true }), second], { retry: { attempts: 1 } });
    expect(await client.history('main')).toMatchObject({ availability: 'unknown', reason, messages: [] });
  });

  it('reports a loss that began between pages, whatever its reason', async () => {
    const second = page({ availability: 'partial', reason: 'compacted', messages: [event(3)] });
    const { client } = scripted([page({ has_more: true }), second]);
    const messages = [event(1), event(3)];
    expect(await client.history('main')).toMatchObject({ availability: 'partial', reason: 'compacted', messages });
  });

  it('reports what it passed over, though a longer window has brought it back since', async () => {
    const loss = { availability: 'partial', reason: 'outside_retention_window', missing: { from_seq: 1, to_seq: 1 } };
    const first = page({ ...loss, messages: [event(2)], has_more: true });
    const { client } = scripted([first, page({ messages: [event(3)], next_cursor: 'c3' })]);
    expect(await client.history('main')).toMatchObject({ ...loss, next_cursor: 'c3', has_more: false });
  });

  it('stays in the generation that was current at its first page', async () => {
    const { client, requests } = scripted([page({ generation: 4, has_more: true }), page({ generation: 5 })]);
    await client.history('main', { generation: 'current' });
    expect(requests.map(({ url }) => url.searchParams.get('generation'))).toEqual(['current', '4']);
  });
});

describe('a writer', () => {
  it('sends nothing after a batch has failed, and hands back what is not stored', async () => {
    const { client, requests } = scripted([acknowledged(1000), problem(409, 'SEQ_CONFLICT')]);
    const writer = client.writer('main', { expected_seq: 0 });
    for (let data = 0; data < 2_500; data++) writer.write({ type: 'delta', data });
    await expect(writer.flush()).rejects.toMatchObject({ code: 'SEQ_CONFLICT' });
    expect(() => writer.write(note)).toThrow('SEQ_CONFLICT');
    expect(requests.map(({ body }) => JSON.parse(body).expected_seq)).toEqual([0, 1000]);
    expect([writer.pending.length, writer.pending[0].data]).toEqual([1_500, 1_000]);
  });

  it('refuses more while it is full', async () => {
    const writer = scripted([acknowledged()]).client.writer('main', { maxBufferedChars: 10 });
    writer.write(note);
    expect(() => writer.write(note)).toThrow('full');
    expect(await writer.flush()).toEqual({ last_seq: 1 });
  });
});

it('aborts a run whose lease cannot be renewed, when it would run out', async () => {
  jest.useFakeTimers({ doNotFake: ['nextTick', 'queueMicrotask'] });
  const { client, requests } = scripted([json({ lease: 'l', start_cursor: 'c0' }), hang, hang, json({})]);
  const aborted = jest.fn();
  const running = client.withLease('main', { holder: 'a', ttl_seconds: 9 }, (run) => hang(run).catch(aborted));
  await jest.advanceTimersByTimeAsync(8_999);
  expect(aborted).not.toHaveBeenCalled();
  await jest.advanceTimersByTimeAsync(1);
  await running;
  expect(aborted).toHaveBeenCalledWith(expect.objectContaining({ code: 'LEASE_EXPIRED' }));
  expect(requests.at(-1).url.pathname).toBe('/v1/sessions/main/lease/release');
});

describe('a run whose renewals get through', () => {
  const granted = () => json({ lease: 'l', start_cursor: 'c0' });

  it.each([
    ['an append that takes longer than the lease lasts', { lease: 0, events: 10_000 }],
    ['a grant that takes most of that time', { lease: 7_000, events: 0 }],
  ])('outlives %s', async (_, delays) => {
    jest.useFakeTimers({ doNotFake: ['nextTick', 'queueMicrotask'] });
    const fetch = (url, init) => {
      const route = new URL(url).pathname.split('/').at(-1);
      if (init.method === 'GET') return hang(init);
      return after(delays[route] ?? 0, route === 'events' ? acknowledged() : granted())(init);
    };
    const running = scripted([], { fetch }).client.withLease('main', { holder: 'a', ttl_seconds: 9 }, async (run) => {
      if (delays.events) await run.append(note);
      await new Promise((resolve) => setTimeout(resolve, 20_000));
      return run.signal.aborted;
    });
    await jest.advanceTimersByTimeAsync(40_000);
    expect(await running).toBe(false);
  });
});
