import { randomUUID } from 'node:crypto';
import { type BeforeApplicationShutdown, Controller } from '@nestjs/common';
import { Payload } from '@nestjs/microservices';
import { asBuffer, Bus } from '#broker';
import { operationSubject, problemFor } from '#contracts';
import { digest } from '#domain';
import { LiveStreams, namedFrame, StreamBuffers } from '#live';
import { type FollowCall, Operation, requestIdOf } from '#runtime';
import { envelopeFraming, type Respond } from '#wire';
import { PulledFrames, streamEnded } from './pulled-frames';

/**
 * Live streams for callers over NATS. Frames travel only as replies, so a caller needs no right to subscribe beyond its
 * own inbox, and can get nobody else's. Each stream has a subject of its own, which only this process answers.
 */
@Controller()
export class NatsStreamsController implements BeforeApplicationShutdown {
  private readonly subjects = `${operationSubject('events.follow')}.${randomUUID()}`;
  private readonly open = new Map<string, { tokenDigest: string; shareKey: string; frames: PulledFrames }>();

  constructor(
    private readonly bus: Bus,
    private readonly streams: LiveStreams,
    private readonly buffers: StreamBuffers,
  ) {
    bus.serve(
      `${this.subjects}.*`,
      'replay',
      ({ subject, reply, data }) => reply && this.take(subject, reply, asBuffer(data)),
    );
  }

  /** It does not wait for the first page, which needs the turn that this call holds. That page's refusal is a frame. */
  @Operation('events.follow')
  follow(@Payload() { grant: { caller }, request, arrival }: FollowCall) {
    const [subject, token] = [`${this.subjects}.${randomUUID()}`, arrival.token as string];
    const frames = new PulledFrames(this.buffers, caller.shareKey);
    const requestId = requestIdOf(arrival.requestId) ?? '';
    try {
      this.streams
        .open({ caller, token, requestId, fields: { ...request } }, frames)
        .catch((error: unknown) => frames.end(namedFrame(frames.format, 'problem', problemFor(error, true))));
    } catch (error) {
      frames.close();
      throw error;
    }
    this.open.set(subject, { tokenDigest: digest(token), shareKey: caller.shareKey, frames });
    frames.onEnd(() => this.open.delete(subject));
    return { subject };
  }

  beforeApplicationShutdown(): void {
    this.streams.closeAll();
  }

  /** The stream itself keeps checking its token, so a pull only has to show the same. */
  private take(subject: string, reply: string, message: Buffer): void {
    const respond: Respond = (bytes, shareKey) => this.bus.respond(reply, bytes, shareKey, { toBus: false });
    for (const arrival of envelopeFraming(message, respond, 'events.follow')) {
      const stream = this.open.get(subject);
      const isReader = typeof arrival.token === 'string' && digest(arrival.token) === stream?.tokenDigest;
      const answer = (result: unknown) => arrival.answer(result, stream?.shareKey ?? '');
      if (isReader) stream.frames.pull({ batch: arrival.fields().batch, answer });
      else void answer(streamEnded());
    }
  }
}
