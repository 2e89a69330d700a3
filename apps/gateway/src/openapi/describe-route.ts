import {
  ApiBearerAuth,
  ApiBody,
  ApiConsumes,
  ApiHeader,
  ApiOperation,
  ApiParam,
  ApiQuery,
  ApiResponse,
  ApiTags,
  getSchemaPath,
} from '@nestjs/swagger';
import { fieldsOf, type FieldSpec, nameOf, placeOf, type RouteSpec, schemaOf, specOf } from '#contracts';

const BYTES = { type: 'string', format: 'binary' };
const ANY_BYTES = { '*/*': { schema: BYTES } };

/** A route's OpenAPI entry, made from the same fields that validate its requests. */
export function describeRoute(route: RouteSpec): MethodDecorator[] {
  const { access, request, answer } = specOf(route.operation);
  const answerName = nameOf(answer);
  const fields = [...fieldsOf(request)];
  const inBody = fields.filter(([name]) => placeOf(route, name) === 'body');
  const who = [
    access.scope === 'any'
      ? 'any token but a read token'
      : `the \`${access.scope}\` scope${access.andRead ? ' and `read`' : ''}`,
    access.orAdmin && '`admin` with `principal`',
    access.orReadToken && 'a read token, which may come as `access_token`',
  ];
  const content = {
    ...(answerName && { 'application/json': { schema: { $ref: getSchemaPath(answerName) } } }),
    ...(route.bytes === 'answer' && ANY_BYTES),
    ...(route.alternative && {
      [route.alternative[0]]: { schema: { type: 'string', description: route.alternative[1] } },
    }),
  };

  return [
    ApiTags(tagOf(route)),
    ApiBearerAuth(),
    ApiOperation({
      operationId: route.operation,
      summary: route.summary,
      description: `Needs ${who.filter(Boolean).join('; or ')}.`,
    }),
    ...fields.flatMap(([name, field]) => describeParameter(route, name, field)),
    ...(access.orReadToken ? [ApiQuery(optionalText('access_token', 'A read token, in place of the header.'))] : []),
    ...(route.alternative?.[0] === 'text/event-stream'
      ? [ApiHeader(optionalText('Last-Event-ID', 'On a stream, a cursor that wins over `after`.'))]
      : []),
    ...(inBody.length > 0
      ? [ApiBody({ schema: schemaOf(inBody), required: inBody.some(([, field]) => field.required) })]
      : []),
    ...(route.bytes === 'request' ? [ApiConsumes('*/*'), ApiBody({ schema: BYTES, required: true })] : []),
    ...(route.bytes === 'answer'
      ? [
          ApiHeader(optionalText('Range', 'One range of bytes, such as `bytes=0-1023`.')),
          ApiResponse({ status: 206, description: 'The range.', content }),
        ]
      : []),
    ApiResponse({ status: route.status ?? 200, description: 'Done.', content }),
    ApiResponse({
      status: 'default',
      description: 'Refused, or unavailable.',
      content: { 'application/problem+json': { schema: { $ref: getSchemaPath('Problem') } } },
    }),
  ];
}

function tagOf({ operation }: RouteSpec): string {
  if (operation.startsWith('admin.')) return 'Admin';
  if (/^(feed|consumer)\./.test(operation)) return 'Feed';
  return /^(events|messages|draft|blob|read-token)\./.test(operation) ? 'Events' : 'Sessions';
}

function optionalText(name: string, description: string) {
  return { name, description, required: false, schema: { type: 'string' } };
}

function describeParameter(route: RouteSpec, name: string, field: FieldSpec): MethodDecorator | [] {
  const parameter = { name, schema: field.schema, description: field.description, required: field.required ?? false };
  switch (placeOf(route, name)) {
    case 'path':
      return ApiParam(parameter);
    case 'query':
      return ApiQuery(parameter);
    case 'header':
      return ApiHeader({
        ...parameter,
        name: name.replace(/(^|_)(.)/g, (_, gap: string, letter: string) => (gap && '-') + letter.toUpperCase()),
      });
    case 'body':
    case 'nowhere':
      return [];
  }
}
