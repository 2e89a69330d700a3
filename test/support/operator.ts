import { freePort } from './servers';

/** A process's metrics port, and the settings that open it. */
export async function withOperatorPort(env: Record<string, string> = {}) {
  const port = await freePort();
  const get = (path: string) => fetch(`http://127.0.0.1:${port}${path}`);
  return {
    env: { ...env, SESSIONLOG_METRICS_PORT: String(port) },
    get,
    /** `series` is a name with its labels, as it is printed. Undefined if it has no value. */
    async metric(series: string): Promise<number | undefined> {
      const line = (await (await get('/metrics')).text()).split('\n').find((each) => each.startsWith(`${series} `));
      return line === undefined ? undefined : Number(line.slice(series.length));
    },
  };
}
