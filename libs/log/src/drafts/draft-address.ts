import type { Session, SessionAddress } from '#domain';

/** Each lease has a draft, and so a subject, of its own. */
export interface DraftAddress extends SessionAddress {
  readonly incarnation: string;
  readonly epoch: number;
}

export function draftOf(
  { tenantHash, ownerHash, sessionHash }: SessionAddress,
  { attributes: { incarnation } }: Session,
  epoch: number,
): DraftAddress {
  return { tenantHash, ownerHash, sessionHash, incarnation, epoch };
}

export function subjectOfDraft({ tenantHash, ownerHash, sessionHash, incarnation, epoch }: DraftAddress): string {
  return `sessionlog.draft.${tenantHash}.${ownerHash}.${sessionHash}.${incarnation}.${epoch}`;
}

export function draftOfSubject(subject: string): DraftAddress {
  const [, , tenantHash = '', ownerHash = '', sessionHash = '', incarnation = '', epoch] = subject.split('.');
  return { tenantHash, ownerHash, sessionHash, incarnation, epoch: Number(epoch) };
}

export const isSameDraft = (a: DraftAddress, b: DraftAddress) => a.epoch === b.epoch && a.incarnation === b.incarnation;
