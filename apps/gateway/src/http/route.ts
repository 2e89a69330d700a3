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
import type { FastifyRequest } from 'fastify';
import type { OperationName } from '#contracts';
import { OPERATION } from '#runtime';
import { describeRoute, type RouteDocs } from '../openapi/describe-route';
import { type Method, readCall, type RouteSpec } from './http-call';
import { JSON_TYPE } from './problems';

const routes = new WeakMap<object, RouteSpec>();

/** Declares a route as the HTTP face of an operation, which is where its access, fields and documentation come from. */
export function Route(line: `${Method} /${string}`, operation: OperationName, docs: RouteDocs): MethodDecorator {
  const [method, path] = line.split(' ') as [Method, string];
  const route = { method, path, operation };
  const register: MethodDecorator = (_, __, { value }) => void routes.set(value as object, route);
  return applyDecorators(
    register,
    RequestMapping({ method: RequestMethod[method], path }),
    HttpCode(docs.status ?? 200),
    Header('content-type', JSON_TYPE),
    SetMetadata(OPERATION, operation),
    ...describeRoute(route, docs),
  );
}

/** The request as an `HttpCall`. */
export const Call = createParamDecorator((_: unknown, context: ExecutionContext) =>
  readCall(routes.get(context.getHandler()) as RouteSpec, context.switchToHttp().getRequest<FastifyRequest>()),
);

/** Declares a route that needs no token. */
export const Public = () => SetMetadata(OPERATION, 'public');
