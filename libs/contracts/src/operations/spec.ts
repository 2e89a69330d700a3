import { z } from 'zod';
import type { Access } from '#auth';
import type { Dto } from '../fields/field';

export type Method = 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';

export interface HttpSpec {
  readonly route: `${Method} /${string}`;
  readonly summary: string;
  /** 200 by default. */
  readonly status?: number;
  /** Another type of answer, which the gateway makes of the service's. */
  readonly alternative?: readonly [mediaType: string, description: string];
  /** A field that travels in this operation's body, though it does elsewhere for the others. */
  readonly inBody?: string;
  /** That body is a blob's bytes. The gateway moves them in parts, and sets the fields that concern those itself. */
  readonly bytes?: 'request' | 'answer';
}

/** All that is known of an operation. The services, the gateway, OpenAPI and the SDK go by it. */
export interface OperationSpec {
  readonly service: 'ingest' | 'replay' | 'retention' | 'session-lifecycle';
  readonly access: Access;
  readonly request: Dto;
  readonly answer: z.ZodType;
  /** Absent for an operation that exists only over NATS. */
  readonly http?: HttpSpec;
  /** Where its request holds values that are kept byte for byte. It may then have megabytes. */
  readonly rawPath?: readonly string[];
  /** Its answer is a page, which may have megabytes. */
  readonly paged?: true;
  /** It may wait long for something to answer with, and holds no room for its page meanwhile. */
  readonly waits?: true;
  /** Repeating it after an unknown outcome could do it twice, or refuse the caller for its own first try. */
  readonly once?: true;
  /** How long a service may work on it, where that is longer than a caller commonly waits. */
  readonly timeoutMs?: number;
  /** The fields of the request that its audit entry keeps. */
  readonly audited?: readonly string[];
  /** Its handler begins the audit entry, because only that can tell what the entry is to say. */
  readonly auditsItself?: true;
  /** It frees or protects history, so its audit entry may use the reserve of a full log. */
  readonly usesReserve?: true;
}

export type Operations = Record<string, OperationSpec>;

export const READ_EVENTS: Access = { scope: 'read', orAdmin: true, orReadToken: true };
export const READ: Access = { scope: 'read', orAdmin: true };
export const WRITE: Access = { scope: 'write' };
export const READ_AND_WRITE: Access = { scope: 'write', andRead: true };
export const WRITE_OR_ADMIN: Access = { scope: 'write', orAdmin: true };
export const FEED: Access = { scope: 'feed' };
export const ADMIN: Access = { scope: 'admin' };
