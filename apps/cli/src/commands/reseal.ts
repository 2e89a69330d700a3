import { fixedKeys, type Keyring } from '#auth';
import { Bus, Room } from '#broker';
import { BindingVault } from '#governance';
import { printProgress } from '../output';
import { withDeployment } from './deployment';

export async function resealBindings(dataDir: string, keyring: Keyring): Promise<void> {
  const resealed = await withDeployment(dataDir, (stores) =>
    new BindingVault(stores.get(Bus), stores.get(Room), fixedKeys(keyring)).reseal(),
  );
  printProgress(`Bindings sealed again with ${keyring.binding[0].kid}: ${resealed}`);
}
