import type { Service } from '#runtime';
import { CanRead } from './can-read';
import { ReplayModule } from './replay.module';

export const replay: Service = { name: 'replay', module: ReplayModule, probe: CanRead };
