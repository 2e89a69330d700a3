import Ajv from 'ajv';
import addFormats from 'ajv-formats';
import { eventually } from '../../support';
import { type Answer, ok, Tenant, User } from '../../support/api';

const tenant = new Tenant();
const anonymous = new User(tenant.stack);
let document;
let routes;

/** As JSON Schema, and closed, so that a member which the document leaves out fails too. */
function strict(schema) {
  if (Array.isArray(schema)) return schema.map(strict);
  if (typeof schema !== 'object' || schema === null) return schema;
  if (schema.$ref) return strict(document.components.schemas[schema.$ref.split('/').at(-1)]);
  const { exclusiveMinimum, ...rest } = schema;
  return {
    ...(schema.properties && { additionalProperties: false }),
    ...(exclusiveMinimum && { exclusiveMinimum: schema.minimum }),
    ...Object.fromEntries(Object.entries(rest).map(([name, value]) => [name, strict(value)])),
  };
}

const ajv = addFormats(new Ajv());
function expectToFit(schema, value) {
  const validate = ajv.compile(strict(schema));
  validate(value);
  expect({ value, errors: validate.errors }).toEqual({ value, errors: null });
}

beforeAll(async () => {
  document = await ok(anonymous.get('/openapi.json'));
  routes = Object.entries(document.paths)
    .filter(([path]) => path.startsWith('/v1/'))
    .flatMap(([path, methods]) => Object.entries(methods).map(([method, route]) => ({ ...route, path, method })));
});

it('serves health, the document and its page without a token', async () => {
  expect(await ok(anonymous.get('/healthz'))).toEqual({ status: 'ok' });
  expect(await eventually(() => ok(anonymous.get('/readyz')))).toEqual({ status: 'ok' });

  const assets = [...(await anonymous.get('/docs')).text.matchAll(/(?:src|href)=["']([^"']+)/g)];
  expect(assets.length).toBeGreaterThan(2);
  for (const [, asset] of assets) {
    const url = new URL(asset, `${tenant.stack.url}/docs`);
    expect(url.origin).toBe(tenant.stack.url);
    expect((await anonymous.get(url.pathname)).status).toBe(200);
  }
});

it('answers an unknown route or method with a problem', async () => {
  const answers = [await anonymous.get('/v2/sessions'), await anonymous.request('PATCH', '/v1/sessions')];
  expect(answers.map(({ body }) => body.code)).toEqual(['NOT_FOUND', 'METHOD_NOT_ALLOWED']);
  for (const { body } of answers) expectToFit(document.components.schemas.Problem, body);
});

it('says that every route needs a token, and nothing of bindings', () => {
  expect(routes.filter(({ security }) => !security?.[0]?.bearer)).toEqual([]);
  expect(JSON.stringify(document)).not.toContain('provider_session_id');
});

it('names the headers and parameters that are not fields of an operation', () => {
  const parametersOf = (operation: string) =>
    routes.find(({ operationId }) => operationId === operation).parameters.map((each) => `${each.in} ${each.name}`);
  expect(parametersOf('events.append')).toContain('header Idempotency-Key');
  expect(parametersOf('events.read')).toEqual(expect.arrayContaining(['header Last-Event-ID', 'query access_token']));
});

it('describes real requests and answers of every route', async () => {
  const user = await tenant.user('alice', 'read write feed admin');
  const unseen = new Set(routes.map(({ operationId }) => operationId));

  async function call(operation: string, { body, id, expected = 'success', ...query }: Record<string, unknown> = {}) {
    const route = routes.find(({ operationId }) => operationId === operation);
    const path = route.path
      .replace('{ref}', 'main')
      .replace('{principal}', 'alice')
      .replace('{id}', id)
      .replace('{name}', 'titles');
    const answer: Answer = await user.request(route.method.toUpperCase(), path, { query, body });
    expect([operation, answer.body?.code ?? 'success']).toEqual([operation, expected]);

    for (const [name, value] of Object.entries(query)) {
      expectToFit(route.parameters.find((each) => each.name === name && each.in === 'query').schema, value);
    }
    const schemaIn = (content, type) => (content[type] ?? content['*/*']).schema;
    if (body) expectToFit(schemaIn(route.requestBody.content, 'application/json'), body);
    const { content } = route.responses[expected === 'success' ? answer.status : 'default'];
    const type = answer.headers['content-type']?.split(';')[0];
    if (answer.text) expectToFit(schemaIn(content, type), content['*/*'] ? answer.text : (answer.body ?? answer.text));
    unseen.delete(operation);
    return answer.body;
  }

  const events = [
    { type: 'message', role: 'user', id: 'm1', time: '2030-01-01T00:00:00+02:00', data: null },
    { type: 'tick', system: true, data: [{}] },
  ];
  await call('events.read');
  await call('session.get', { expected: 'NOT_FOUND' });
  await call('admin.policy.put', { body: { retention: { message_ttl_days: 0.5 }, reset: { idle_seconds: null } } });
  await call('session.put', { body: { labels: { app: 'chat' }, reset: { mode: 'idle', idle_seconds: 600 } } });
  const { lease } = await call('lease.acquire', { body: { holder: 'runner', ttl_seconds: 600 } });
  await call('lease.acquire', { body: { holder: 'rival' }, expected: 'LEASE_HELD' });
  await call('lease.renew', { body: { lease } });
  await call('events.append', { body: { events, lease, durability: 'projected' } });
  await call('events.append', { body: { events, expected_seq: 0 }, expected: 'SEQ_CONFLICT' });
  await call('events.read', { generation: 1, type: ['message', 'tick'], limit: 5 });
  const blob = await call('blob.upload', { body: '"large"' });
  await call('events.append', { body: { events: [{ type: 'result', data_blob: blob.id, blobs: [blob.id] }], lease } });
  await call('blob.read', { id: blob.id });
  await call('session.patch', { body: { title: 'Trip', labels: { app: null }, reset: { idle_seconds: 900 } } });
  await call('draft.write', { body: { lease, first_index: 0, chunks: ['He', { delta: 'llo' }] } });
  await call('draft.write', { body: { lease, first_index: 3, chunks: [] }, expected: 'DRAFT_GAP' });
  await call('draft.read', { from_index: 1 });
  await call('session.stop', { body: { grace_seconds: 60, epoch: 1 } });
  await call('events.append', { body: { events, lease, durability: 'projected' } });
  await call('session.fork', { body: { to: 'branch', through_seq: 1, create: { parent: 'main' } } });
  await call('session.fork', { body: { to: 'branch' }, expected: 'ALREADY_EXISTS' });
  await call('sessions.list', { include: 'last_message' });
  const share = await call('share.create', { body: { through_seq: 1, ttl_seconds: 60 } });
  await call('share.list');
  await call('share.delete', { id: share.id });
  await call('admin.hold.put', { principal: 'alice', body: { reason: 'Litigation' } });
  await call('session.erase', { expected: 'ON_HOLD' });
  for (const operation of ['session.get', 'sessions.list', 'admin.sessions.list']) await call(operation);
  await call('admin.hold.delete', { principal: 'alice' });
  await call('session.redact', { body: { seqs: [2] } });
  await call('events.read');
  await call('session.reset', { body: { keep_bindings: true } });
  await call('lease.renew', { body: { lease }, expected: 'SESSION_TAKEN_OVER' });
  await call('lease.release', { body: { lease } });
  for (const operation of ['session.generations', 'session.leases', 'messages.read', 'policy.get', 'token.get'])
    await call(operation);
  await call('read-token.create', { body: { ttl_seconds: 60 } });
  await eventually(() => call('admin.policy.put', { dry_run: true, body: { retention: null } }));
  for (const name of ['policy.get', 'stats', 'principal.get', 'principal.export', 'audit']) {
    await eventually(() => call(`admin.${name}`), { timeoutMs: 10_000 });
  }
  for (const operation of ['search', 'admin.search'])
    await eventually(async () => expect((await call(operation, { q: 'trip', limit: 5 })).hits).not.toEqual([]));
  const { claim } = await call('consumer.claim', { body: { worker: 'one', ttl_seconds: 60, start: 'oldest' } });
  const { next_cursor: cursor } = await call('feed.read', { limit: 500, wait_seconds: 1 });
  await call('consumer.commit', { body: { claim, cursor, stuck: { error: 'No database', attempts: 1 } } });
  await call('admin.consumers.list');
  await call('admin.consumer.delete');
  await call('session.erase', { cascade: true });
  await call('feed.read', { after: cursor, kind: ['removed', 'reset'], type: ['message'] });
  await call('events.read', { from_seq: 1, expected: 'DATA_LOSS' });
  await call('messages.read');
  await call('admin.principal.erase');
  await call('admin.tokens.revoke', { body: { jti: 'another' } });
  await call('admin.sweep');

  expect([...unseen]).toEqual([]);
});
