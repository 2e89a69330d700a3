import { Outage } from '#domain';

/** How a session's two copies differ. */
export type DivergenceKind =
  /** The projector met a commit that does not continue the session. Nobody has compared the copies yet. */
  | 'unexplained'
  /** The log lacks commits that Postgres has. */
  | 'lost'
  /** The log has what was removed. */
  | 'resurrected'
  /** The log is sound, and Postgres differs from it. */
  | 'misprojected'
  /** Each has commits that the other contradicts, so that one of them would have to lose. */
  | 'forked'
  /** Neither has the whole chain. */
  | 'broken';

export const isBeyondMending = (kind: DivergenceKind | null) => kind === 'forked' || kind === 'broken';

/** The log and Postgres disagree, and the services are going to put that right. */
export class Diverged extends Outage {
  constructor(message = "The session's log is damaged, and is being mended. Nothing was done.") {
    super(message);
  }
}

export class BeyondMending extends Outage {
  constructor() {
    super(
      'The session is damaged, and neither the log nor Postgres has it whole. `sessionlog verify` says where. ' +
        'An admin can erase it with `force`.',
    );
  }
}

/** The pauses come to some three seconds. */
const PAUSES_MS = [25, 50, 100, 200, 400, 800, 1600];

/** Most mends take less time than a caller's retry would, so a request waits for one a little. */
export async function awaitingMend<T>(work: () => Promise<T>, onDiverged: () => void): Promise<T> {
  for (let failures = 0; ; failures++) {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof Diverged)) throw error;
      onDiverged();
      if (failures === PAUSES_MS.length) throw error;
    }
    await new Promise((resolve) => setTimeout(resolve, PAUSES_MS[failures]));
  }
}
