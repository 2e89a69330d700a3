// An internal service that records a turn, and decides whether a model provider's own session may be resumed.
import { Injectable, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { randomUUID } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { SessionlogClient } from 'sessionlog/client';
import { SessionlogModule } from 'sessionlog/client/nest';

@Injectable()
class Turns {
  constructor(private readonly log: SessionlogClient) {}

  async start(ref: string, content: string, cwd_hash: string): Promise<string> {
    const { last_seq } = await this.log.append(ref, { type: 'message', role: 'user', data: { content } });

    const found = await this.log.resolveBinding(ref, 'my-provider', { cwd_hash });
    if (found.decision === 'reuse') return `turn ${last_seq} resumes ${found.provider_session_id}`;

    const provider_session_id = randomUUID(); // A real service gets this from its provider.
    await this.log.putBinding(ref, 'my-provider', { provider_session_id, cwd_hash });
    return `turn ${last_seq} starts ${provider_session_id} (${found.decision === 'invalid' ? found.reason : 'new'})`;
  }
}

@Module({
  imports: [
    SessionlogModule.registerAsync({
      async useFactory() {
        const { nats, token } = JSON.parse(await readFile(process.argv[2] ?? '.sessionlog/connection.json', 'utf8'));
        return { nats, token };
      },
    }),
  ],
  providers: [Turns],
})
class AppModule {}

async function main() {
  const app = await NestFactory.createApplicationContext(AppModule, { logger: ['error'] });
  const turns = app.get(Turns);
  console.log(await turns.start('example-nest', 'Hello', 'folder-a'));
  console.log(await turns.start('example-nest', 'Go on', 'folder-a'));
  console.log(await turns.start('example-nest', 'Now in another folder', 'folder-b'));
  await app.close();
}

void main();
