import { CanWrite, type Service } from '#runtime';
import { RetentionModule } from './retention.module';

export const retention: Service = { name: 'retention', module: RetentionModule, probe: CanWrite };
