import { type Answers, SENDING } from '../api.generated';

interface OperationSpec {
  /** Absent for operations that exist only over NATS. */
  route?: `${'GET' | 'PUT' | 'PATCH' | 'POST' | 'DELETE'} /${string}`;
  /** Fields that go in the query string although the request has a body. */
  query?: readonly string[];
  /** Repeating it after an unknown outcome could do it twice, or refuse the caller for its own first try. */
  once?: true;
  /** How long the server may work on it, where that is longer than a client commonly waits. */
  minTimeoutMs?: number;
}

export type Operation = keyof Answers;

export const OPERATIONS: Record<Operation, OperationSpec> = SENDING;
