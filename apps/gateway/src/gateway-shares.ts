import { Injectable } from '@nestjs/common';
import { limits, noShare } from '#domain';
import { Shares } from '#shares';

const MIB = 1024 * 1024;
/** Long enough for stalled bodies and answers to time out, and shorter than the SDK waits. */
const PATIENCE_MS = 25_000;

const sharesOf = (what: string, capacity: number) =>
  new Shares({ capacity, patienceMs: PATIENCE_MS, refusal: (overShare) => noShare(what, overShare) });

/** What one gateway has to give to its callers. */
@Injectable()
export class GatewayShares {
  readonly requests = sharesOf('requests', 10_000);
  readonly bodies = sharesOf('request buffers', 128 * MIB);
  /** Pages that are being fetched, or that their readers have not taken yet. */
  readonly answers = sharesOf('answer buffers', 64 * MIB);
  /** A part for each upload and download. They take long, so they have room of their own and hold up nothing else. */
  readonly transfers = sharesOf('buffers for blobs', 128 * MIB);
  /** Requests that wait for something to answer with. They hold no room in `answers` until they have it. */
  readonly waits = sharesOf('waiting requests', 10_000);

  constructor() {
    this.waits.limitEach(limits.feedWaiters);
  }
}
