import {
  applyDecorators,
  createParamDecorator,
  type ExecutionContext,
  Header,
  HttpCode,
  RequestMapping,
  RequestMethod,
  SetMetadata,
} from '@nestjs/common';
import { RouteConfig } from '@nestjs/platform-fastify';
import type { FastifyRequest } from 'fastify';
import { type OperationName, routes, type RouteSpec } from '#contracts';
import { OPERATION } from '#runtime';
import { describeRoute } from '../openapi/describe-route';
import { readCall } from './http-call';
import { JSON_TYPE } from './problems';

/** Declares a route as the HTTP face of an operation, which is where its path, access, fields and documentation come from. */
export function Route(operation: OperationName): MethodDecorator {
  const route = routes.find((each) => each.operation === operation);
  if (!route) throw new Error(`${operation} has no route.`);
  return applyDecorators(
    RouteConfig({ route }),
    RequestMapping({ method: RequestMethod[route.method], path: route.path }),
    HttpCode(route.status ?? 200),
    Header('content-type', JSON_TYPE),
    SetMetadata(OPERATION, operation),
    ...describeRoute(route),
  );
}

/** The request as an `HttpCall`. */
export const CallOf = createParamDecorator((_: unknown, context: ExecutionContext) => {
  const request = context.switchToHttp().getRequest<FastifyRequest>();
  return readCall(request.routeOptions.config.route as RouteSpec, request);
});

/** Declares a route that needs no token. */
export const Public = () => applyDecorators(RouteConfig({ route: 'public' }), SetMetadata(OPERATION, 'public'));
