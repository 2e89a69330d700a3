import { Injectable } from '@nestjs/common';
import pMap from 'p-map';
import { housekeepingKey, housekeepingOwner } from '#auth';
import type { AnswerOf } from '#contracts';
import { type Attributes, finishCascade, isReachedFrom } from '#domain';
import type { Actor } from '#governance';
import { SessionWriter } from '#log';
import { ProjectionLag, SessionLists } from '#projections';
import { Erasures, ERASURES_AT_ONCE, type Fate } from './erasures';

/**
 * Erases a session's descendants. The ancestor's erasure records that they are to follow, and that record stays until
 * they have. Each step can be repeated, so a sweep finishes a cascade that was cut off.
 */
@Injectable()
export class Cascades {
  private readonly running = new Set<Attributes>();

  constructor(
    private readonly erasures: Erasures,
    private readonly writer: SessionWriter,
    private readonly lists: SessionLists,
    private readonly lag: ProjectionLag,
  ) {}

  isRunning({ incarnation }: Attributes): boolean {
    return [...this.running].some((root) => root.incarnation === incarnation);
  }

  async finish(actor: Actor, root: Attributes): Promise<AnswerOf<'admin.principal.erase'>> {
    this.running.add(root);
    try {
      const { erased, held, damaged } = await this.eraseBelow(actor, root);
      await this.writer.maintain(housekeepingKey(root), (session, nowMs) =>
        finishCascade(session, { nowMs, begun: root }),
      );
      return { erased, held, ...(damaged > 0 && { damaged }) };
    } finally {
      this.running.delete(root);
    }
  }

  private async eraseBelow(actor: Actor, root: Attributes): Promise<Record<Fate, number>> {
    const eraseEach = (sessions: Attributes[], forget: boolean) =>
      pMap(sessions, (each) => this.erasures.eraseDescendant(actor, housekeepingKey(each), each.incarnation, forget), {
        concurrency: ERASURES_AT_ONCE,
      });

    const counts = { erased: 0, held: 0, damaged: 0, gone: 0 };
    const levels: Attributes[][] = [];
    for (
      let level = await this.childrenOf([root], root);
      level.length > 0;
      level = await this.childrenOf(level, root)
    ) {
      for (const fate of await eraseEach(level, false)) counts[fate] += 1;
      levels.push(level);
    }
    // From the bottom, since only through a session can its children be found again.
    if (root.cascade?.forget) for (const level of levels.reverse()) await eraseEach(level, true);
    return counts;
  }

  /** The parents are erased by now. A child that Postgres then does not have sees that, and removes itself. */
  private async childrenOf(parents: Attributes[], root: Attributes): Promise<Attributes[]> {
    const owner = housekeepingOwner(root);
    await this.lag.requireCaughtUp(owner);
    const byRef = new Map(parents.map((parent) => [parent.ref, parent]));
    return (await this.lists.childrenOf(owner, parents)).filter((child) => {
      const parent = byRef.get(child.parent?.ref ?? '');
      return parent && isReachedFrom(parent, child, { isRoot: parent === root });
    });
  }
}
