import { Controller } from '@nestjs/common';
import { Payload } from '@nestjs/microservices';
import { type Call, Operation } from '#runtime';

@Controller()
export class TokenController {
  /** A provider's token does not show this: only the deployment knows which of its claims mean what. */
  @Operation('token.get')
  get(@Payload() { grant }: Call<'token.get'>) {
    const { tenant, principal, scopes, jti } = grant.caller;
    return { tenant, principal, scopes: [...scopes], jti: jti ?? null };
  }
}
