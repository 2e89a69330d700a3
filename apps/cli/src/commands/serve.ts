import { readSettings, runServices } from '#runtime';
import { printResult, type GlobalOptions } from '../output';
import { checkPorts } from '../servers/ports';
import { loadService, type ServiceName } from './services';
import { drain, runUntilStopped, stopped } from './until-stopped';

export function serve(name: ServiceName, options: GlobalOptions): Promise<void> {
  const settings = readSettings(process.env);
  return runUntilStopped(async (signal) => {
    await checkPorts(settings, name === 'gateway' ? 'SESSIONLOG_PORT' : null);
    const running = await runServices([await loadService(name)], settings, signal);
    const { url = null } = running;
    printResult(options, { service: name, url }, url ? `${name} is ready at ${url}` : `${name} is ready`);
    await stopped(signal);
    await drain(running);
  });
}
