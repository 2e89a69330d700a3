import { type CanActivate, type ExecutionContext, Injectable } from '@nestjs/common';
import { Grant, type Target } from '#auth';
import { specOf } from '#contracts';
import { isName, orThrow } from '#domain';
import { NO_HOLDING } from '#shares';
import { Authenticator } from '../authenticator';
import { CallAudit } from './call-audit';
import { RpcExchange, UNIDENTIFIED } from './exchange';
import { RequestShares } from './request-shares';

// Each service runs these itself, in this order, and trusts no other to have done so.

/** Who is calling, and whether they keep to their rate. */
@Injectable()
export class CallerGuard implements CanActivate {
  constructor(
    private readonly authenticator: Authenticator,
    private readonly shares: RequestShares,
  ) {}

  async canActivate(context: ExecutionContext): Promise<boolean> {
    const exchange = RpcExchange.of(context);
    const { token, bytes, refusal, stream, piece } = exchange.arrival;
    if (refusal) throw refusal;
    if (!this.authenticator.knows(token)) this.shares.place(UNIDENTIFIED, bytes, exchange.holdings);
    exchange.caller = await this.authenticator.identify(token);
    exchange.release();
    if (stream?.fromGeneration === undefined && !piece) this.authenticator.charge(exchange.caller);
    return true;
  }
}

/** Takes the request's room from its tenant's share, and waits for that tenant's turn. */
@Injectable()
export class SharesGuard implements CanActivate {
  constructor(private readonly shares: RequestShares) {}

  async canActivate(context: ExecutionContext): Promise<boolean> {
    const exchange = RpcExchange.of(context);
    const { operation, arrival, holdings } = exchange;
    const shareKey = (exchange.shareKey = exchange.caller.shareKey);
    this.shares.place(shareKey, arrival.bytes, holdings);
    const room = this.shares.roomForAnswer(shareKey, operation);
    if (room) holdings.push(await room);
    if (specOf(operation).waits) {
      exchange.idle = async (wait) => {
        holdings.pop()?.release();
        await wait;
        holdings.push((await this.shares.roomForAnswer(shareKey, operation)) ?? NO_HOLDING);
      };
    }
    exchange.turn = await this.shares.turn(shareKey, arrival.bytes);
    return true;
  }
}

/** Holds the caller against the access that the operation declares. */
@Injectable()
export class AccessGuard implements CanActivate {
  constructor(private readonly audit: CallAudit) {}

  canActivate(context: ExecutionContext): boolean {
    const exchange = RpcExchange.of(context);
    const { operation, caller } = exchange;
    const fields = (exchange.fields = exchange.arrival.fields());
    // A malformed name counts as none here, and is refused by the validation that follows.
    const { principal, ref } = fields;
    const target: Target = { principal: isName(principal) ? principal : undefined, ref: isName(ref) ? ref : undefined };
    const checked = Grant.check(caller, specOf(operation).access, target);
    if (!exchange.arrival.piece) exchange.audited = this.audit.open(operation, caller, target, checked, fields);
    exchange.grant = orThrow(checked);
    return true;
  }
}
