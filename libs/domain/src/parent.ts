import { type Change, record, unchanged } from './change';
import { begin } from './deadlines';
import { isRefusal, type Refusal } from './refusal';
import { type Attributes, type Parent, type Session, visible } from './session';

export const noSuchParent: Refusal = { code: 'NOT_FOUND', detail: 'The parent does not exist, or has been erased.' };

export function asParent(session: Session | null): Parent | Refusal {
  if (!session || !visible(session) || session.attributes.erased || awaitsConfirmation(session)) return noSuchParent;
  const { ref, incarnation, erasure } = session.attributes;
  return { ref, incarnation, erasure: erasure?.commit ?? 0, confirmed: false };
}

/** A fork is confirmed once it has been copied. */
export function awaitsConfirmation({ attributes }: Session): boolean {
  return attributes.parent?.confirmed === false && attributes.forkingAtMs === null;
}

/**
 * A parent and its child have no order of writes in common. A cascade erases the parent and then looks for children; a
 * child is committed and then looks at its parent. So one of the two sees the other.
 */
export function confirmParent(child: Session, command: { nowMs: number; parent: Session | null }): Change {
  if (!awaitsConfirmation(child)) return unchanged(child);
  const [then, now] = [child.attributes.parent, asParent(command.parent)];
  const stands = !isRefusal(now) && now.incarnation === then?.incarnation && now.erasure === then.erasure;
  return record(begin(child, command.nowMs), {
    fact: stands || child.attributes.hold ? 'parent_confirmed' : 'forgotten',
  });
}

/** Whether a cascade from `parent` takes this child. One from after the erasure that began it stays. */
export function isReachedFrom(parent: Attributes, child: Attributes, { isRoot }: { isRoot: boolean }): boolean {
  if (child.parent?.incarnation !== parent.incarnation) return false;
  return !isRoot || child.parent.erasure < (parent.cascade?.erasure ?? 0);
}
