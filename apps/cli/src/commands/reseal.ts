import type { GlobalOptions } from '../output';

export function resealBindings({ dataDir }: GlobalOptions): Promise<void> {
  return Promise.reject(new Error(`A binding key of ${dataDir} cannot be retired by this build`));
}
