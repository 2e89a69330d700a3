import { Controller } from '@nestjs/common';
import { type OperationName, routes } from '#contracts';
import type { HttpCall } from '../http/http-call';
import { CallOf, Route } from '../http/route';
import { Services } from '../services';

/** These have a controller of their own. */
const WITH_OWN_HANDLER: OperationName[] = [
  'events.append',
  'events.read',
  'messages.read',
  'draft.write',
  'draft.read',
  'blob.upload',
  'blob.read',
  'admin.policy.get',
  'admin.policy.put',
  'admin.principal.export',
];

/** Has a route for every other operation in the table, which passes the call to its service and the answer back. */
@Controller()
export class OperationsController {
  constructor(readonly services: Services) {}
}

for (const { operation } of routes.filter((route) => !WITH_OWN_HANDLER.includes(route.operation))) {
  const { prototype } = OperationsController;
  const method: PropertyDescriptor = {
    value(this: OperationsController, call: HttpCall) {
      return this.services.ask(call);
    },
  };
  Object.defineProperty(prototype, operation, method);
  CallOf()(prototype, operation, 0);
  Route(operation)(prototype, operation, method);
}
