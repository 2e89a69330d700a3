// Records the beginning of an answer, and then waits to be killed.
import { SessionlogClient } from '@sessionlog/client';
import { recordUIMessageStream } from '@sessionlog/client/ai-sdk';

const client = new SessionlogClient({ url: process.env.SESSIONLOG_URL, token: process.env.SESSIONLOG_TOKEN });
const answer = new ReadableStream({
  start(controller) {
    controller.enqueue({ type: 'start', messageId: 'doomed' });
    controller.enqueue({ type: 'text-start', id: 't' });
    controller.enqueue({ type: 'text-delta', id: 't', delta: 'Half an' });
  },
});
await recordUIMessageStream(answer, { client, chatId: 'c', leaseSeconds: 3 });
process.stdin.on('end', () => process.exit()).resume();
