import { digest } from '#domain';
import { Policies } from '#governance';
import { Statistics } from '#projections';
import { type GlobalOptions, printResult } from '../output';
import { withDeployment } from './deployment';

/** Bytes, `none` for no limit, or `default` for the deployment's. */
export type QuotaLimit = number | 'none' | 'default';

export async function quota(tenant: string, limit: QuotaLimit | undefined, options: GlobalOptions): Promise<void> {
  const key = { tenantHash: digest(tenant) };
  const { bytes, override } = await withDeployment(options.dataDir, async (stores) => {
    const policies = stores.get(Policies);
    if (limit !== undefined)
      await policies.setMaxBytes(tenant, limit === 'none' ? null : limit === 'default' ? undefined : limit);
    return { ...(await stores.get(Statistics).usageOf(key)), override: await policies.maxBytesOf(key) };
  });
  const allowed =
    override === undefined
      ? 'what SESSIONLOG_TENANT_MAX_BYTES allows'
      : override === null
        ? 'any amount'
        : `${override} bytes`;
  const result = { tenant, bytes, override: override === undefined ? null : (override ?? 'none') };
  printResult(options, result, `The tenant stores ${bytes} bytes, and may store ${allowed}.`);
}
