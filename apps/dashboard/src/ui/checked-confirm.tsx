import { isSessionlogError } from '#client';
import { useQuery, useQueryClient } from '@tanstack/react-query';
import { useEffect, useId, useState, type ReactNode } from 'react';
import { Confirm, type Question } from './confirm';
import { Failure, Loading, Notice } from './states';

/** For an action that finds for itself that its facts no longer hold. */
export class Outdated extends Error {
  override readonly message = 'This has changed meanwhile.';
}

const isOutdated = (error: unknown) =>
  error instanceof Outdated ||
  isSessionlogError(error, 'STATE_CHANGED', 'POLICY_CHANGED', 'ON_HOLD', 'NOT_FOUND', 'DATA_LOSS');

/** The server, or a proxy before it, failed without saying how far the call had come. */
const isUnsure = (error: unknown) => isSessionlogError(error, 'UNAVAILABLE', 'BAD_RESPONSE', 'INTERNAL');

export interface CheckedProps<Facts> {
  fetchFacts: (signal: AbortSignal) => Promise<Facts>;
  /** The facts are fetched again when this changes. */
  version?: string;
  question: (facts: Facts | undefined) => Question;
  /** A sentence for each difference that matters to this question. */
  changes: (before: Facts, now: Facts) => string[];
  obstacle?: (facts: Facts) => string | false;
  /** It sends the facts as its preconditions. */
  action: (facts: Facts, form: FormData, signal: AbortSignal) => Promise<unknown>;
  /** Tells after a failure whether the action has taken place all the same. */
  happened?: (before: Facts, now: Facts, form: FormData) => boolean;
  onDone?: (facts: Facts) => unknown;
  onClose: () => void;
  children: (facts: Facts) => ReactNode;
}

/** A question that is true when it is answered: its facts are fetched as it opens, and a change of them stops it. */
export function CheckedConfirm<Facts>(props: CheckedProps<Facts>) {
  const { changes, happened, version } = props;
  const cache = useQueryClient();
  const id = useId();
  const query = useQuery({
    queryKey: ['facts', id],
    queryFn: async ({ signal }) => ({ facts: await props.fetchFacts(signal) }),
  });
  // While the first fetch is under way, this joins it.
  useEffect(() => void cache.refetchQueries({ queryKey: ['facts', id] }), [cache, id, version]);
  const latest = query.data;
  const [read, setRead] = useState(latest);
  if (latest && !read) setRead(latest);
  // A call can arrive late. And a browser sends one again if its connection breaks, to be refused for its own effect.
  const [failed, setFailed] = useState<{ facts: Facts; form: FormData } | null>(null);
  const hasHappened = failed && latest && happened?.(failed.facts, latest.facts, failed.form);

  /** Returns only if the action has taken place after all. */
  const explain = async (error: Error, before: Facts, form: FormData, signal: AbortSignal) => {
    const now = await props.fetchFacts(signal).then(
      (facts) => ({ facts }),
      () => null,
    );
    if (now && isUnsure(error) && happened?.(before, now.facts, form)) return;
    if (now) cache.setQueryData(['facts', id], now);
    setFailed({ facts: before, form });
    if (isOutdated(error))
      throw now && changes(before, now.facts).length > 0
        ? new Error('Nothing was done, since this had changed.')
        : error;
    throw new Error(
      now
        ? `It has not happened, or not all of it. ${error.message}`
        : 'No answer came, so it may or may not have happened. It is safe to try again.',
    );
  };
  const act = async (form: FormData, signal: AbortSignal) => {
    if (!latest) return;
    setFailed(null);
    try {
      await props.action(latest.facts, form, signal);
    } catch (error) {
      if (!isOutdated(error) && !(happened && isUnsure(error))) throw error;
      await explain(error, latest.facts, form, signal);
    }
    await props.onDone?.(latest.facts);
  };

  const outcome = hasHappened && (
    <Notice tone="info">
      This has happened by now, through your try or otherwise. {props.obstacle?.(latest.facts)}
    </Notice>
  );
  const close = () => {
    if (hasHappened) props.onDone?.(failed.facts);
    props.onClose();
  };

  const findObstacle = () => {
    if (!latest || !read) return query.isError ? <Failure error={query.error} retry={query.refetch} /> : <Loading />;
    const unread = changes(read.facts, latest.facts);
    const reason = props.obstacle?.(latest.facts);
    if (unread.length === 0 && !reason) return null;
    return (
      <>
        {unread.length > 0 && (
          <Notice tone="warn">
            <strong>Since this opened:</strong> {unread.join(' ')}
          </Notice>
        )}
        {reason ? (
          <Notice tone="plain">{reason}</Notice>
        ) : (
          <button type="button" className="button" onClick={() => setRead(latest)}>
            I have read this
          </button>
        )}
      </>
    );
  };

  return (
    <Confirm
      {...props.question(latest?.facts)}
      obstacle={findObstacle()}
      outcome={outcome}
      action={act}
      onClose={close}
    >
      {latest && props.children(latest.facts)}
    </Confirm>
  );
}
