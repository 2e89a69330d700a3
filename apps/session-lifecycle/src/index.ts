import { canWrite, microservice } from '#runtime';
import { SessionLifecycleModule } from './session-lifecycle.module';

export const sessionLifecycle = microservice('session-lifecycle', SessionLifecycleModule, canWrite);
