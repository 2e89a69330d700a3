import type { SessionAddress } from '#domain';
import type { DivergenceKind } from './divergence';

/** How far the projection of one shard has come. `hash` is null if the message there had been removed. */
export interface Checkpoint {
  readonly position: number;
  readonly hash: string | null;
}

/** What Postgres has of a session's end, at one moment. */
export interface ProjectedHead {
  readonly checkpoint: number;
  readonly row: { readonly position: number; readonly hash: string; readonly commit: number } | null;
  readonly incarnation: string | null;
  readonly divergence: DivergenceKind | null;
}

/** What a writer asks of Postgres, since the log cannot tell what it has lost. */
export abstract class Witness {
  abstract readonly reachable: boolean;

  abstract projectedHead(address: SessionAddress, shard: number): Promise<ProjectedHead>;

  /** Gives a checkpoint that no projector can advance with what it had read before the call. */
  abstract fenceCheckpoint(shard: number): Promise<Checkpoint | null>;
}
