import type { PipeTransform } from '@nestjs/common';
import type { Grant } from '#auth';
import { type OperationName, type RequestOf, specOf, validateRequest } from '#contracts';
import type { AuditRecord } from '#governance';
import type { Arrival, StreamPosition } from '#wire';
import type { RpcExchange } from './exchange';

/** A request that has been authenticated, authorized and validated. Handlers see no other. */
export type Call<Name extends OperationName> = Admitted<RequestOf<Name>>;

interface Admitted<Request> {
  readonly grant: Grant;
  readonly request: Request;
  /** The call's entry in the audit trail, if it has one. */
  readonly audit?: AuditRecord;
}

/** For a handler that has something to say in the call's audit entry. */
export type AuditedCall<Name extends OperationName> = Call<Name> & { readonly audit: AuditRecord };

/** For a handler that opens a live stream, which goes on presenting the caller's token. */
export type FollowCall = Call<'events.follow'> & { readonly arrival: Arrival };

export type TransferCall<Name extends OperationName> = Call<Name> & { readonly arrival: { readonly piece: number } };

export type StreamCall = Call<'events.read'> & { readonly arrival: { readonly stream: StreamPosition } };

export type WaitingCall<Name extends OperationName> = Call<Name> & Required<Pick<RpcExchange, 'arrival' | 'idle'>>;

/** Validates a request. Only a valid one begins its audit entry, which may take from the reserve of a full log. */
export class CallPipe implements PipeTransform {
  transform({ operation, grant, fields, audited, arrival, idle }: RpcExchange): object | Promise<object> {
    const call = { grant, request: validateRequest(operation, fields), audit: audited?.record, arrival, idle };
    return audited && !specOf(operation).auditsItself ? audited.record.begin().then(() => call) : call;
  }
}
