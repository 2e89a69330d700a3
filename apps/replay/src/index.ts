import { microservice } from '#runtime';
import { projectionProblems } from './projection-problems';
import { ReplayModule } from './replay.module';

export const replay = microservice('replay', ReplayModule, projectionProblems);
