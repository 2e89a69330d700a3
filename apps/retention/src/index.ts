import { canWrite, microservice } from '#runtime';
import { RetentionModule } from './retention.module';

export const retention = microservice('retention', RetentionModule, canWrite);
