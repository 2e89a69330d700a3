import { z } from 'zod';
import { validate } from '../fields/field';
import { appendOperations, validateAppend } from './append';
import { bindingOperations } from './bindings';
import { blobOperations } from './blobs';
import { draftOperations } from './drafts';
import { feedOperations } from './feed';
import { leaseOperations } from './leases';
import { overviewOperations } from './overview';
import { policyOperations } from './policy';
import { principalOperations } from './principals';
import { readOperations } from './reads';
import { redactionOperations } from './redaction';
import { searchOperations } from './search';
import { sessionOperations } from './sessions';
import { shareOperations } from './share-links';
import type { OperationSpec } from './spec';
import { tokenOperations } from './tokens';

/** Everything that a caller can ask for. A request reaches a handler only through its entry here. */
export const operations = {
  ...appendOperations,
  ...readOperations,
  ...sessionOperations,
  ...blobOperations,
  ...redactionOperations,
  ...leaseOperations,
  ...draftOperations,
  ...shareOperations,
  ...bindingOperations,
  ...tokenOperations,
  ...policyOperations,
  ...principalOperations,
  ...overviewOperations,
  ...feedOperations,
  ...searchOperations,
};

export type OperationName = keyof typeof operations;
export type RequestOf<Name extends OperationName> = InstanceType<(typeof operations)[Name]['request']>;
export type AnswerOf<Name extends OperationName> = z.output<(typeof operations)[Name]['answer']>;

export const OPERATION_NAMES = Object.keys(operations) as OperationName[];

export const specOf = (name: OperationName): OperationSpec => operations[name];

export const operationSubject = (name: OperationName) => `sessionlog.v1.${name}`;

/** An operation that only reads. When it cannot, it says that availability is unknown. */
export function isRead(name: OperationName): boolean {
  return specOf(name).access.scope === 'read' || name === 'admin.sessions.list' || name === 'admin.principal.export';
}

/** Returns the request's fields, or throws a refusal that names the first bad one. */
export function validateRequest(name: OperationName, fields: Record<string, unknown>): object {
  return name === 'events.append' ? validateAppend(fields) : validate(specOf(name).request, fields);
}
