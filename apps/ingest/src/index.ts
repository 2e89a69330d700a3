import { canWrite, microservice } from '#runtime';
import { IngestModule } from './ingest.module';

export const ingest = microservice('ingest', IngestModule, canWrite);
