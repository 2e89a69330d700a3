import { CanWrite, type Service } from '#runtime';
import { IngestModule } from './ingest.module';

export const ingest: Service = { name: 'ingest', module: IngestModule, probe: CanWrite };
