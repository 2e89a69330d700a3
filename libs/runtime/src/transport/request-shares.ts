import { Injectable } from '@nestjs/common';
import { isRead, type OperationName, specOf } from '#contracts';
import { limits, noShare } from '#domain';
import { type Holding, Shares, Turns } from '#shares';

const MIB = 1024 * 1024;
const MOST_REQUESTS = 10_000;
/** Above the gateway's own figure, so that one gateway's requests wait there and are not refused here. */
const MOST_REQUEST_BYTES = 160 * MIB;
const MOST_ANSWER_BYTES = 96 * MIB;
const BYTES_PER_TURN = 64 * 1024;

/** What the requests in hand take of one process. */
@Injectable()
export class RequestShares {
  private readonly requests = new Shares({ capacity: MOST_REQUESTS, refusal: (over) => noShare('requests', over) });
  private readonly bodies = new Shares({
    capacity: MOST_REQUEST_BYTES,
    refusal: (over) => noShare('request buffers', over),
  });
  private readonly answers = new Shares({
    capacity: MOST_ANSWER_BYTES,
    refusal: (over) => noShare('answer buffers', over),
  });
  private readonly turns = new Turns(() => noShare('time'));

  /** The request is in memory already, so there is no point in waiting for room. */
  place(shareKey: string, bytes: number, holdings: Holding[]): void {
    holdings.push(this.requests.takeNow(shareKey));
    holdings.push(this.bodies.takeNow(shareKey, bytes));
  }

  /** Room for the largest page, since how much a read will fetch is not known before. Null for any other operation. */
  roomForAnswer(shareKey: string, operation: OperationName): Holding | Promise<Holding> | null {
    return specOf(operation).paged || isRead(operation) ? this.answers.take(shareKey, limits.pageBytes) : null;
  }

  turn(shareKey: string, bytes: number): Holding | Promise<Holding> {
    return this.turns.take(shareKey, 1 + bytes / BYTES_PER_TURN);
  }
}
