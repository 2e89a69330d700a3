import { Injectable } from '@nestjs/common';
import { type Caller, limitKeyOf } from '#auth';
import { Refused } from '#domain';
import { ServiceSettings } from '#runtime';

/** How many streams each caller and each tenant has open in this process. */
@Injectable()
export class StreamCounts {
  private readonly open = new Map<string, number>();

  constructor(private readonly settings: ServiceSettings) {}

  /** Throws unless the caller may open one more. Returns the function that counts it as closed. */
  add(caller: Caller): () => void {
    const { maxStreams, maxTenantStreams } = this.settings;
    const limits: [key: string, most: number, who: string][] = [
      [limitKeyOf(caller), maxStreams, caller.readGrant ? 'A read token' : 'A principal'],
      [caller.tenantHash, maxTenantStreams, 'A tenant'],
    ];
    if (caller.readGrant) limits.push([caller.shareKey, Math.floor(maxTenantStreams / 2), "A tenant's read tokens"]);
    for (const [key, most, who] of limits) {
      if ((this.open.get(key) ?? 0) < most) continue;
      throw new Refused({ code: 'RATE_LIMITED', detail: `${who} may have ${most} open streams.` });
    }
    const count = (change: number) => limits.forEach(([key]) => this.count(key, change));
    count(1);
    return () => count(-1);
  }

  private count(key: string, change: number): void {
    const open = (this.open.get(key) ?? 0) + change;
    if (open > 0) this.open.set(key, open);
    else this.open.delete(key);
  }
}
