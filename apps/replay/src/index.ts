import { microservice } from '#runtime';
import { ReplayModule } from './replay.module';

export const replay = microservice('replay', ReplayModule, (_, { progress }) => progress.lags());
