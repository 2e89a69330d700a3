import { CanWrite, type Service } from '#runtime';
import { SessionLifecycleModule } from './session-lifecycle.module';

export const sessionLifecycle: Service = { name: 'session-lifecycle', module: SessionLifecycleModule, probe: CanWrite };
