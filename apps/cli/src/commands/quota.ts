import { digest } from '#domain';
import { Statistics } from '#projections';
import { brokerSide, joinStores } from '#runtime';
import { type GlobalOptions, printResult } from '../output';
import { withConnections, withServers } from './deployment';

/** Bytes, `none` for no limit, or `default` for the deployment's. */
export type QuotaLimit = number | 'none' | 'default';

export async function quota(tenant: string, limit: QuotaLimit | undefined, options: GlobalOptions): Promise<void> {
  const key = { tenantHash: digest(tenant) };
  const { bytes, override } = await withServers(options.dataDir, { create: false }, (env) =>
    withConnections(env, async ({ bus, database, settings, logger }) => {
      const broker = brokerSide(bus, settings);
      await joinStores(broker, database, settings, logger);
      if (limit !== undefined)
        await broker.policies.setMaxBytes(key, limit === 'none' ? null : limit === 'default' ? undefined : limit);
      return { ...(await new Statistics(database).usageOf(key)), override: await broker.policies.maxBytesOf(key) };
    }),
  );
  const allowed =
    override === undefined
      ? 'what SESSIONLOG_TENANT_MAX_BYTES allows'
      : override === null
        ? 'any amount'
        : `${override} bytes`;
  const result = { tenant, bytes, override: override === undefined ? null : (override ?? 'none') };
  printResult(options, result, `The tenant stores ${bytes} bytes, and may store ${allowed}.`);
}
