import { appendFileSync, readFileSync } from 'node:fs';
import { connect } from 'nats';
import { SessionlogClient } from '#client';
import { warningOfDrift } from '../../../libs/broker/src/provisioning/check-server';
import { eventually } from '../../support';
import { hasS3 } from '../../support/s3';
import { compose, composeConfig, makeEnvFile, runAsProcesses } from './compose';
import { append, read } from './http';

if (!compose) {
  if (process.env.TEST_EVERYTHING) throw new Error('TEST_EVERYTHING is set, and Docker Compose is not installed');
  process.stderr.write(
    'Skipping the tests of docker-compose.yml: Docker Compose is not installed (they need no engine).\n',
  );
}

(compose ? describe : describe.skip).each([
  ['one NATS node', ['docker-compose.yml'], 1],
  ['three NATS nodes', ['docker-compose.yml', 'docker-compose.cluster.yml'], 3],
  ...(hasS3 ? [['S3', ['docker-compose.yml', 'docker-compose.s3.yml'], 1] as const] : []),
])('the Compose deployment with %s', (_, files, replicas) => {
  it('has no default secret', () => {
    expect(() => composeConfig(files, '/dev/null')).toThrow(/run deploy\/make-env.sh/);
  });

  it('keeps the database from the gateway, and publishes only the gateway, on loopback', () => {
    const services = composeConfig(files, makeEnvFile());
    expect(services.gateway.environment).not.toHaveProperty('SESSIONLOG_DATABASE_URL');
    expect(Object.values(services).flatMap(({ ports }) => ports ?? [])).toMatchObject([
      { host_ip: '127.0.0.1', target: 7400 },
    ]);
  });

  it('runs a NATS that suits its replicas on every node, or the NATS_IMAGE of .env', () => {
    const envFile = makeEnvFile();
    const versions = () =>
      Object.values(composeConfig(files, envFile)).flatMap(({ image }) => /^nats:(.+)-alpine$/.exec(image)?.[1] ?? []);
    expect(versions().map((version) => warningOfDrift(version, replicas))).toEqual(Array(replicas).fill(false));
    appendFileSync(envFile, 'NATS_IMAGE=nats:2-alpine\n');
    expect(versions()).toEqual(Array(replicas).fill('2'));
  });

  it('serves HTTP and a NATS caller when run as plain processes', async () => {
    const envFile = makeEnvFile();
    const passwordOf = (name) => new RegExp(`${name}=(.+)`).exec(readFileSync(envFile, 'utf8'))[1];
    const deployment = await runAsProcesses(composeConfig(files, envFile));
    const servers = deployment.natsAddress;
    let exitCodes;
    try {
      await deployment.untilHealthy();
      const token = (await deployment.cli('token', '--tenant', 'acme', '--principal', 'ada')).stdout.trim();
      const target = { url: deployment.url, connection: { token } };
      await append(target, 'main', ['one', 'two'], { durability: 'projected' });
      expect(await read(target, 'main')).toEqual(['one', 'two']);
      const client = new SessionlogClient({ url: deployment.url, token });
      const { id } = await client.uploadBlob('files', 'pixels');
      await client.append('files', { type: 'file', data: null, blobs: [id] });
      expect(Buffer.from(await client.readBlob('files', id)).toString()).toBe('pixels');
      expect(await deployment.cli('verify')).toMatchObject({ code: 0 });

      const caller = await connect({
        servers,
        user: 'app',
        pass: passwordOf('NATS_APP_PASSWORD'),
        inboxPrefix: '_INBOX_app',
      });
      const request = { id: '1', pattern: 'sessionlog.v1.session.get', data: { token, ref: 'main' } };
      const reply = await eventually(() => caller.request(request.pattern, JSON.stringify(request)));
      expect(reply.json().response).toMatchObject({ ok: true, data: { last_seq: 2 } });
      await expect(caller.subscribe('>')[Symbol.asyncIterator]().next()).rejects.toThrow(/Permissions Violation/);
      await caller.close();

      const service = await connect({ servers, user: 'sessionlog', pass: passwordOf('NATS_SERVICES_PASSWORD') });
      const streams = await (await service.jetstreamManager()).streams.list().next();
      await service.close();
      const inNats = streams.find(({ config }) => config.name === 'OBJ_sessionlog_blobs').state.messages > 0;
      expect(inNats).toBe(!files.includes('docker-compose.s3.yml'));
      expect(new Set(streams.map(({ config }) => config.num_replicas))).toEqual(new Set([replicas]));
    } finally {
      exitCodes = await deployment.stop();
    }
    expect(exitCodes).toEqual([0, 0, 0, 0, 0]);
  }, 300_000);
});
