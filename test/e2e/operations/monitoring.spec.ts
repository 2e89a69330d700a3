import { randomBytes } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect, headers } from 'nats';
import { SessionlogClient } from '#client';
import { problemOf } from '#contracts';
import { ownerAddress, sessionHashOf } from '#domain';
import { withNats } from '../../faults/harness/nats';
import { eventually, startCli, startStack, tempDir } from '../../support';
import { alertRules, seriesIn } from '../../support/alert-rules';
import { ok, refusal, sessionPath, sql, Tenant, User } from '../../support/api';
import { startCollector } from '../../support/collector';
import { withOperatorPort } from '../../support/operator';

let collector, stack, operator, alice;

beforeAll(async () => {
  collector = await startCollector();
  operator = await withOperatorPort({ ...collector.env, OTEL_BSP_SCHEDULE_DELAY: '50' });
  stack = await startStack({ env: operator.env });
  alice = await new Tenant(stack, 'private-tenant').user('private-principal');
});
afterAll(async () => {
  await stack.stop();
  collector.stop();
});

function newTrace(flags = '01') {
  const [id, parent] = [randomBytes(16).toString('hex'), randomBytes(8).toString('hex')];
  return { id, parent, headers: { traceparent: `00-${id}-${parent}-${flags}` } };
}

const spansOf = ({ id }) => collector.spans().filter(({ traceId }) => traceId === id);
const append = (ref: string, { headers }, user = alice) =>
  ok(user.request('POST', sessionPath(ref, '/events'), { body: { events: [{ type: 'note', data: 1 }] }, headers }));

/** Once the trace's first span is there: each span with its ancestors' names, from the caller down. */
async function pathsOf(trace): Promise<string[]> {
  await eventually(() => spansOf(trace).some(({ parentSpanId }) => parentSpanId === trace.parent));
  return eventually(() => {
    const spans = spansOf(trace);
    const pathTo = ({ name, parentSpanId }) =>
      parentSpanId === trace.parent ? name : `${pathTo(spans.find(({ spanId }) => spanId === parentSpanId))} > ${name}`;
    return spans.map(pathTo);
  });
}

/** Spans are sent in the order in which they end. */
async function allSpansSoFar() {
  const last = newTrace();
  await ok(alice.get('/v1/policy', {}, last.headers));
  await pathsOf(last);
  return collector.spans();
}

const APPEND = 'POST /v1/sessions/:ref/events > send sessionlog.internal.append > events.append';
const READ = 'GET /v1/sessions/:ref/events > send sessionlog.v1.events.read > events.read';
const OPENING = '(ROLLBACK )?BEGIN .*EXECUTE';

describe('a trace', () => {
  it("runs from the caller's traceparent through the gateway, NATS and the service to both stores", async () => {
    const [write, read] = [newTrace(), newTrace()];
    await append('main', write);
    await ok(alice.get(sessionPath('main', '/events'), {}, { ...read.headers, tracestate: 'vendor=1' }));

    expect(await pathsOf(write)).toEqual(
      expect.arrayContaining([
        `${APPEND} > SELECT checkpoints divergences sessions`,
        `${APPEND} > send sessionlog.log`,
      ]),
    );
    expect(await pathsOf(read)).toContainEqual(expect.stringMatching(`^${READ} > ${OPENING}`));
    expect(spansOf(read).find(({ name }) => name === 'events.read')).toMatchObject({
      traceState: 'vendor=1',
      attributes: { 'service.name': 'sessionlog', 'sessionlog.service': 'replay', 'sessionlog.code': 'OK' },
    });
  });

  it('shows one round trip to Postgres for a page, wherever it starts, and for a sidebar', async () => {
    for (let n = 0; n < 3; n++) await ok(alice.append('paged', ['a', 'b', 'c'], { durability: 'projected' }));
    const { next_cursor: after } = await ok(alice.read('paged', { limit: 4 }));
    const pages = ['/events', '/messages'].flatMap((rest) =>
      [{}, { after }, { from_seq: 5 }].flatMap((start) =>
        ['asc', 'desc'].map((order) => [sessionPath('paged', rest), { order, limit: 2, ...start }] as const),
      ),
    );
    for (const [path, query] of [...pages, ['/v1/sessions', { include: 'last_message' }] as const]) {
      const trace = newTrace();
      await ok(alice.get(path, query, trace.headers));
      await pathsOf(trace);
      const trips = spansOf(trace).filter(({ attributes }) => attributes['db.system.name']).length;
      expect({ path, query, trips }).toEqual({ path, query, trips: 1 });
    }
  });

  it('may begin with a caller over NATS', async () => {
    const [trace, connection] = [newTrace(), await connect(stack.connection.nats)];
    const sent = headers();
    sent.set('Traceparent', trace.headers.traceparent);
    const request = (subject, payload, options) => connection.request(subject, payload, { ...options, headers: sent });
    const log = new SessionlogClient({ nats: { request }, token: alice.token });
    await log.append('over-nats', [{ type: 'note', data: 1 }]).finally(() => connection.close());
    expect(await pathsOf(trace)).toEqual(
      expect.arrayContaining([
        'events.append > SELECT checkpoints divergences sessions',
        'events.append > send sessionlog.log',
      ]),
    );
  });

  it('is not stored with the commit', async () => {
    await append('main', newTrace());
    const { header } = await withNats(stack.natsUrl, ({ streams }) =>
      streams.getMessage('SESSIONLOG_LOG_0', { last_by_subj: 'sessionlog.log.0.>' }),
    );
    expect(header.keys().filter((name) => /trace/i.test(name))).toEqual([]);
  });

  it('begins anew after a malformed traceparent, and is not made if the caller does not sample', async () => {
    const tag = (id: string, { traceparent }) => ({ headers: { traceparent, 'x-request-id': id } });
    await append('main', tag('unsampled', newTrace('00').headers));
    await ok(alice.get(sessionPath('main'), {}, tag('unsampled', newTrace('00').headers).headers));
    await append('main', tag('malformed', { traceparent: 'private-garbage' }));

    const spans = await allSpansSoFar();
    const tagged = (id: string) => spans.filter(({ attributes }) => attributes['sessionlog.request_id'] === id);
    expect(tagged('unsampled')).toEqual([]);
    const [service, gateway] = tagged('malformed');
    expect([service.name, service.traceId, gateway.parentSpanId]).toEqual([
      'events.append',
      gateway.traceId,
      undefined,
    ]);
  });

  it('has only its own append of those that travel together', async () => {
    const traces = Array.from({ length: 20 }, () => newTrace());
    await Promise.all(traces.map((trace, index) => append(`own-${index}`, trace)));
    for (const trace of traces) {
      const paths = await pathsOf(trace);
      const once = [APPEND, `${APPEND} > send sessionlog.log`, `${APPEND} > SELECT checkpoints divergences sessions`];
      expect(once.map((path) => paths.filter((each) => each === path).length)).toEqual([1, 1, 1]);
      expect(paths.filter((path) => path.endsWith('sessionlog.internal.append'))).toHaveLength(1);
    }
  });

  it('is linked to a commit that it shares, and does not hold it', async () => {
    const [traces, joined] = await eventually(async () => {
      const traces = Array.from({ length: 20 }, () => newTrace());
      await Promise.all(traces.map((trace) => append('shared', trace)));
      const isOurs = ({ traceId }) => traces.some(({ id }) => id === traceId);
      const joined = (await allSpansSoFar()).filter(({ links }) => links.some(isOurs));
      return joined.length > 0 && [traces, joined];
    });
    const commitsIn = ({ id }) => spansOf({ id }).filter(({ name }) => name === 'send sessionlog.log').length;
    const linked = joined.flatMap(({ links }) => links.map(({ traceId }) => traceId));
    expect(traces.map(commitsIn)).toEqual(traces.map(({ id }) => (linked.includes(id) ? 0 : 1)));
    for (const { name, traceId, parentSpanId } of joined)
      expect([name, parentSpanId, commitsIn({ id: traceId })]).toEqual(['joined appends', undefined, 1]);
  });

  it("has no query that answers for every caller, such as that for the projection's lag", async () => {
    const trace = newTrace();
    await ok(alice.get('/v1/sessions', {}, trace.headers));
    const paths = await pathsOf(trace);
    expect(paths).toContainEqual(expect.stringMatching(`sessions.list > ${OPENING}`));
    expect(paths).not.toContainEqual(expect.stringMatching(/STREAM.INFO.SESSIONLOG_LOG_0$/));
  });

  it('of a live stream ends once that is open', async () => {
    const trace = newTrace();
    const tail = await alice.tail('main', {}, trace.headers);
    expect(await pathsOf(trace)).toContain(
      'GET /v1/sessions/:ref/events > send sessionlog.internal.follow > events.read',
    );
    tail.close();
  });

  it("marks an outage as an error, with Postgres's code, and a refusal as none", async () => {
    const [refused, failed] = [newTrace(), newTrace()];
    await refusal(alice.get(sessionPath('missing'), {}, refused.headers));
    await sql(stack, 'ALTER TABLE message_texts RENAME TO away');
    await refusal(alice.get('/v1/search', { q: 'private-word' }, failed.headers)).finally(() =>
      sql(stack, 'ALTER TABLE away RENAME TO message_texts'),
    );
    await allSpansSoFar();
    const errorsOf = (trace) =>
      spansOf(trace).flatMap(({ status, attributes }) => (status.code === 2 ? attributes['error.type'] : []));
    expect(spansOf(refused).map(({ attributes }) => attributes['sessionlog.code'])).toContain('NOT_FOUND');
    expect(errorsOf(refused)).toEqual([]);
    expect(errorsOf(failed)).toEqual(['42P01', 'UNAVAILABLE', '503']);
  });

  it('holds no payload, token, name, hash of a name, parameter or search word', async () => {
    const ref = 'private-ref';
    const admin = await new Tenant(stack, 'private-tenant').admin('private-admin');
    const create = { title: 'private-title', labels: { a: 'private-label' } };
    await ok(alice.append(ref, ['private-payload'], { key: 'private-key', create, durability: 'projected' }));
    const { token: access_token } = await ok(alice.post(sessionPath(ref, '/read-tokens')));
    const { lease } = await ok(alice.post(sessionPath(ref, '/lease'), { holder: 'private-holder' }));
    await ok(alice.post(sessionPath(ref, '/draft'), { lease, first_index: 0, chunks: ['private-chunk'] }));
    const blob = await ok(alice.post(sessionPath(ref, '/blobs'), ['private-bytes']));
    await ok(alice.get(sessionPath(ref, `/blobs/${blob.id}`)));
    await ok(new User(stack).get(sessionPath(ref, '/events'), { access_token }, { baggage: 'a=private-baggage' }));
    await ok(alice.get('/v1/search', { q: 'private-payload', label: 'a:private-label' }));
    await ok(admin.post('/v1/admin/tokens/revoke', { principal: 'private-leaver' }));
    await admin.export('private-principal');
    await refusal(alice.get('/v1/private-path'));
    await refusal(alice.read(ref, { 'private-parameter': 1 }));
    await refusal(alice.post(sessionPath(ref, '/events'), '{"events":[{"data":"private-payload"'));
    await ok(alice.erase(ref));

    const names = (await allSpansSoFar()).map(({ name }) => name);
    expect(names).toEqual(
      expect.arrayContaining(['draft.write', 'blob.upload', 'session.erase', 'send sessionlog.audit']),
    );
    const sent = collector.exports.map(({ body }) => body).join();
    const hashes = [
      ...Object.values(ownerAddress('private-tenant', 'private-principal')),
      sessionHashOf({ tenant: 'private-tenant', principal: 'private-principal', ref }),
    ];
    for (const secret of ['private-', alice.token.split('.')[2], access_token.split('.')[2], lease, blob.id, ...hashes])
      expect(sent).not.toContain(secret);
  });
});

describe('a gateway of its own', () => {
  /** Serves one traced append and stops. Gives its log, and the packages of OpenTelemetry that it has loaded. */
  async function serveOnce(env: object, trace) {
    const [probe, list] = ['probe.cjs', 'loaded'].map((name) => join(tempDir(), name));
    writeFileSync(
      probe,
      `process.on('exit', () => require('fs').writeFileSync('${list}', Object.keys(require.cache).join()))`,
    );
    const gateway = startCli(['serve', 'gateway'], {
      env: { ...stack.env, ...env, SESSIONLOG_PORT: '0', NODE_OPTIONS: `--require ${probe}` },
    });
    const [, url] = await gateway.printed(/ready at (\S+)/);
    await append('main', trace, new User({ url, connection: stack.connection }, alice.token));
    const { code, stderr } = await gateway.stop();
    expect(code).toBe(0);
    return { stderr, loaded: [...new Set(readFileSync(list, 'utf8').match(/(?<=@opentelemetry\/)[\w-]+/g))] };
  }

  it('loads no part of the SDK while traces are off', async () => {
    expect((await serveOnce({}, newTrace())).loaded).toEqual(['api']);
  });

  it.each([
    ['http/protobuf', '/v1/traces'],
    ['grpc', '/opentelemetry.proto.collector.trace.v1.TraceService/Export'],
  ])('sends its last spans over %s as it stops, and the service continues its trace', async (protocol, path) => {
    const [own, trace] = [await startCollector(protocol), newTrace()];
    const env = { ...own.env, OTEL_EXPORTER_OTLP_HEADERS: 'x-api-key=secret', OTEL_BSP_SCHEDULE_DELAY: '600000' };
    const { loaded, stderr } = await serveOnce(env, trace).finally(own.stop);
    expect([loaded.includes('sdk-trace-base'), stderr]).toEqual([true, '']);
    expect(own.exports).toMatchObject([{ path, headers: { 'x-api-key': 'secret' } }]);
    const [{ body }] = own.exports;
    expect([body.includes(trace.id, 0, 'hex'), body.includes('sessionlog-gateway')]).toEqual([true, true]);
    await eventually(() => spansOf(trace).some(({ name }) => name === 'events.append'));
  });
});

describe.each(alertRules())('the alert $alert', ({ selectors, grouped, shown, labels, annotations }) => {
  it('names only metrics and labels that a deployment has, and says what to do', async () => {
    await append('main', newTrace());
    expect(selectors).not.toEqual([]);
    const series = seriesIn(await (await operator.get('/metrics')).text());
    for (const {
      metric,
      labels: { code, ...matchers },
    } of selectors) {
      // A code has a series only once it has been answered.
      if (code) expect(problemOf({ code, detail: '' }).status).toBeGreaterThanOrEqual(500);
      const named = [...grouped, ...shown, ...(code ? ['code'] : [])].map((name) => [name, expect.any(String)]);
      expect(series).toContainEqual({
        metric,
        labels: expect.objectContaining({ ...Object.fromEntries(named), ...matchers }),
      });
    }

    expect(['critical', 'warning']).toContain(labels.severity);
    expect(annotations).toEqual({ summary: expect.any(String), action: expect.any(String) });
    for (const [, page, anchor] of annotations.action.matchAll(/([\w-]+\.md)#([\w-]+)/g)) {
      const headings = readFileSync(join(__dirname, '../../../docs', page), 'utf8').match(/(?<=^#+ ).*/gm);
      expect(
        headings.map((text) =>
          text
            .toLowerCase()
            .replace(/[^\w -]/g, '')
            .replaceAll(' ', '-'),
        ),
      ).toContain(anchor);
    }
  });
});
