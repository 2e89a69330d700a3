import { problemFor, problemOf } from '#contracts';
import { invalid, Outage } from '#domain';
import { pack, unpack } from './internal';
import { decodeReply, encodeReply, Failure, GATEWAY_REQUEST_ID, RawJson, Verbatim } from './replies';

const throughGateway = (result: unknown) => decodeReply(encodeReply(GATEWAY_REQUEST_ID, result));

describe('a reply', () => {
  it("is in NestJS's envelope", () => {
    const problem = problemOf(invalid('No.'));
    const parsed = [undefined, new Failure(problem)].map((result) => JSON.parse(encodeReply('"7', result).toString()));
    expect(parsed).toEqual([
      { id: '"7', isDisposed: true, response: { ok: true, data: null } },
      { id: '"7', isDisposed: true, response: { ok: false, error: problem } },
    ]);
  });

  it('gives the gateway its data unparsed, its problem, or its packed bytes', () => {
    expect(String(throughGateway(new RawJson(['{"é": ', Buffer.from('1.10'), '}'])))).toBe('{"é": 1.10}');
    expect(throughGateway(new Failure(problemOf(invalid('No.'))))).toMatchObject({ status: 400, detail: 'No.' });
    const packed = throughGateway(new Verbatim(pack({ a: 'é' }, [Buffer.from('{'), Buffer.from('x')])));
    expect(unpack(packed as Buffer)).toEqual({ header: { a: 'é' }, payload: Buffer.from('{x') });
  });
});

describe('a failure', () => {
  it('that nobody expected tells the caller nothing of its cause', () => {
    const problem = problemFor(new Error('password=secret'), false);
    expect(problem).toMatchObject({ status: 500, code: 'INTERNAL', retryable: false });
    expect(JSON.stringify(problem)).not.toContain('secret');
  });

  it('makes availability unknown on a read only', () => {
    const outage = new Outage('No policy.', undefined, 'boundary_unavailable');
    expect(problemFor(outage, true)).toMatchObject({ availability: 'unknown', reason: 'boundary_unavailable' });
    expect(problemFor(outage, false)).not.toHaveProperty('availability');
  });
});
