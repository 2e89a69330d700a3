import { Outage } from '#domain';
import { createLogger } from './logger';

it("logs an error's causes, and none of the payload that a driver attaches to them", () => {
  const write = jest.spyOn(process.stderr, 'write').mockReturnValue(true);
  const cause = Object.assign(new Error('deadlock detected'), { code: '40P01', parameters: ['a payload'] });
  createLogger('info').warn({ err: new Outage('Postgres cannot be read.', cause) }, 'A request failed');
  const [[line]] = write.mock.calls;
  write.mockRestore();

  expect(JSON.parse(String(line))).toEqual({
    level: 'warn',
    time: expect.any(String),
    pid: process.pid,
    msg: 'A request failed',
    err: { message: 'Postgres cannot be read.', cause: { message: 'deadlock detected', code: '40P01' } },
  });
});
