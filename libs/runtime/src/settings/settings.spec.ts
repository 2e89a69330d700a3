import { readSettings } from '.';

const read = (variables: Record<string, string>) =>
  readSettings(Object.fromEntries(Object.entries(variables).map(([name, value]) => [`SESSIONLOG_${name}`, value])));

const OIDC = { JWKS_URL: 'https://id.example/jwks', JWT_ISSUER: 'https://id.example', JWT_AUDIENCE: 'sessionlog' };

describe('the settings', () => {
  it('have the documented defaults, also where a variable is empty', () => {
    expect(read({ PORT: '', MESSAGE_TTL_DAYS: ' ' })).toMatchObject({
      host: '127.0.0.1',
      port: 7400,
      metricsPort: null,
      logLevel: 'info',
      messageTtlDays: null,
      auditTtlDays: 400,
      sweepSeconds: 60,
      oidc: null,
      corsOrigins: [],
      rateLimit: 10_000,
      maxStreams: 1000,
    });
  });

  it('take fractions, lists and port 0', () => {
    const natsUrl = 'nats://user:pass@a:4222, tls://b';
    const given = { NATS_URL: natsUrl, PORT: '0', MESSAGE_TTL_DAYS: '1e-5', SWEEP_SECONDS: '.5' };
    expect(read({ ...given, ...OIDC, CORS_ORIGINS: 'https://a.example, http://localhost:5173' })).toMatchObject({
      natsUrl,
      port: 0,
      messageTtlDays: 0.00001,
      sweepSeconds: 0.5,
      corsOrigins: ['https://a.example', 'http://localhost:5173'],
      oidc: { audience: 'sessionlog', tenantClaim: 'tenant', scopeClaim: 'scope' },
    });
  });

  it.each([
    ['PORT', '65536'],
    ['PORT', '80x'],
    ['SHARDS', '0'],
    ['REPLICAS', '6'],
    ['LOG_MAX_BYTES', '10GB'],
    ['LOG_LEVEL', 'verbose'],
    ['MESSAGE_TTL_DAYS', '0'],
    ['MESSAGE_TTL_DAYS', '-1'],
    ['MESSAGE_TTL_DAYS', '30d'],
    ['AUDIT_TTL_DAYS', 'Infinity'],
    ['SWEEP_SECONDS', '0'],
    ['RATE_LIMIT', '0'],
    ['MAX_STREAMS', '1.5'],
    ['CORS_ORIGINS', 'https://app.example/'],
    ['CORS_ORIGINS', 'app.example'],
    ['NATS_URL', 'nats://a,b:4222'],
    ['JWKS_URL', 'id.example/jwks'],
  ])('refuse %s=%s by name', (name, value) => {
    expect(() => read({ [name]: value })).toThrow(`SESSIONLOG_${name} must be`);
  });

  it.each(Object.keys(OIDC))('refuse OIDC without %s', (name) => {
    expect(() => read({ ...OIDC, [name]: '' })).toThrow(`SESSIONLOG_${name} must be set`);
  });

  it('never repeat a URL, which may hold a password', () => {
    expect(() => read({ DATABASE_URL: 'mysql://user:secret@host' })).toThrow(/^SESSIONLOG_DATABASE_URL (?!.*secret)/);
  });
});
