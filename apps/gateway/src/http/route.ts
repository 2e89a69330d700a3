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
import type { OperationName } from '#contracts';
import { OPERATION } from '#runtime';
import { describeRoute, type RouteDocs } from '../openapi/describe-route';
import { type Method, readCall, type RouteSpec } from './http-call';
import { JSON_TYPE } from './problems';

/** Declares a route as the HTTP face of an operation, which is where its access, fields and documentation come from. */
export function Route(line: `${Method} /${string}`, operation: OperationName, docs: RouteDocs): MethodDecorator {
  const [method, path] = line.split(' ') as [Method, string];
  const route = { method, path, operation };
  return applyDecorators(
    RouteConfig({ route }),
    RequestMapping({ method: RequestMethod[method], path }),
    HttpCode(docs.status ?? 200),
    Header('content-type', JSON_TYPE),
    SetMetadata(OPERATION, operation),
    ...describeRoute(route, docs),
  );
}

/** The request as an `HttpCall`. */
export const Call = createParamDecorator((_: unknown, context: ExecutionContext) => {
  const request = context.switchToHttp().getRequest<FastifyRequest>();
  return readCall(request.routeOptions.config.route as RouteSpec, request);
});

/** Declares a route that needs no token. */
export const Public = () => SetMetadata(OPERATION, 'public');
