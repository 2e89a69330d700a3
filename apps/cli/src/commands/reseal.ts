import type { Keyring } from '#auth';
import { BindingVault } from '#log';
import { printProgress } from '../output';
import { withDeployment } from './deployment';

export async function resealBindings(dataDir: string, keyring: Keyring): Promise<void> {
  const resealed = await withDeployment(dataDir, ({ log }) => new BindingVault(log.bus, () => keyring).reseal());
  printProgress(`Bindings sealed again with ${keyring.binding[0].kid}: ${resealed}`);
}
