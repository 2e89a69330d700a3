import type { Policy } from '#domain';
import { GovernanceSettings } from '#governance';
import { Tenants, type TenantSummary } from '#projections';
import { printable, warn } from '../client/terminal';
import { count, type GlobalOptions, printResult } from '../output';
import { withDeployment } from './deployment';

type TenantView = ReturnType<typeof viewOf>;

const HEADINGS = ['SESSIONS', 'BYTES', 'QUOTA', 'RETENTION', 'RESET', 'SEARCH', 'TENANT'];
const NUMBER_COLUMNS = 2;

export async function tenants(options: GlobalOptions): Promise<void> {
  const result = await withDeployment(options.dataDir, async (stores) => {
    const { tenants, stale } = await stores.get(Tenants).list();
    const { tenantMaxBytes } = stores.get(GovernanceSettings);
    const views = tenants.map((summary) => viewOf(summary, tenantMaxBytes));
    return { tenants: views.sort((one, other) => (nameOf(one) < nameOf(other) ? -1 : 1)), stale };
  });
  if (result.stale) warn('the figures may lack the latest writes');
  printResult(options, result, result.tenants.length > 0 ? table(result.tenants) : 'No tenants');
}

function viewOf({ tenant, tenantHash, sessions, bytes, maxBytes, policy }: TenantSummary, byDefault: number | null) {
  const quota =
    maxBytes === undefined
      ? { max_bytes: byDefault, source: 'deployment_default' }
      : { max_bytes: maxBytes, source: 'tenant_override' };
  return { tenant, tenant_hash: tenantHash, sessions, bytes, quota, policy };
}

const nameOf = ({ tenant, tenant_hash }: TenantView) => tenant ?? `(unnamed, ${tenant_hash})`;

/** The name comes last, since it may have any width. */
function table(views: TenantView[]): string {
  const rows = [HEADINGS, ...views.map(cellsOf)];
  const widths = HEADINGS.map((_, column) => rows.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0));
  const pad = (cell: string, column: number) =>
    column < NUMBER_COLUMNS ? cell.padStart(widths[column] ?? 0) : cell.padEnd(widths[column] ?? 0);
  return rows.map((row) => [...row.slice(0, -1).map(pad), row.at(-1)].join('  ')).join('\n');
}

function cellsOf(view: TenantView): string[] {
  const { retention, reset, search } = view.policy;
  const window = retention.message_ttl_days === null ? 'for ever' : count(retention.message_ttl_days, 'day');
  return [
    String(view.sessions),
    String(view.bytes),
    quotaText(view.quota),
    retention.source === 'deployment_default' ? `${window} (default)` : window,
    resetText(reset),
    search ? 'on' : 'off',
    printable(nameOf(view)),
  ];
}

/** A command may run without the services' settings, so it does not claim that their default is no limit. */
function quotaText({ max_bytes, source }: TenantView['quota']): string {
  if (source === 'tenant_override') return String(max_bytes ?? 'none');
  return max_bytes === null ? 'default' : `${max_bytes} (default)`;
}

function resetText({ mode, at_hour, time_zone, idle_seconds }: Policy['reset']): string {
  return { daily: `daily ${at_hour}:00 ${time_zone}`, idle: `idle ${idle_seconds} s`, none: 'none' }[mode];
}
