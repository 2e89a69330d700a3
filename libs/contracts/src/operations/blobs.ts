import { z } from 'zod';
import { limits } from '#domain';
import { SessionRequest } from '../fields/common';
import { Field, type Rule } from '../fields/field';
import * as rules from '../fields/rules';
import { count, emptyAnswer, named } from '../shapes';
import { type Operations, READ_EVENTS, WRITE } from './spec';

/** A caller's text is decoded by the handler. The gateway sends the bytes themselves. */
const base64: Rule = {
  accepts: (value) => Buffer.isBuffer(value),
  expected: 'a string of base64',
  schema: { type: 'string', format: 'byte' },
};

const upload = rules.name;

class PartRequest extends SessionRequest {
  @Field(upload, 'What the answer to the first part gave. Without it, this part is the first.')
  upload?: string;

  @Field(rules.integer(0), "The part's place, from 0.")
  index?: number;

  @Field(base64, `Every part but the last has ${limits.blobPartBytes} bytes, and the last up to that.`, {
    required: true,
  })
  data!: Buffer;
}

class UploadRequest extends PartRequest {
  @Field(rules.contentType, 'By default application/octet-stream.')
  content_type?: string;
}

class AbortRequest extends SessionRequest {
  @Field(upload, 'The upload that will not be finished.', { required: true })
  upload!: string;
}

class ReadBlobRequest extends SessionRequest {
  @Field(rules.blobId, "The blob's id.", { required: true })
  id!: string;

  @Field(rules.integer(0), 'Start at this byte; 0 by default.')
  offset?: number;

  @Field(rules.integer(0), 'At most this many bytes are wanted. An answer has no more than the rest of one part.')
  length?: number;
}

const blob = z.object({ id: z.string(), bytes: count, content_type: z.string() });

export const blobOperations = {
  'blob.part': {
    service: 'ingest',
    access: WRITE,
    request: PartRequest,
    answer: named('BlobUpload', z.object({ upload: z.string() })),
    rawPath: ['data'],
  },
  'blob.upload': {
    service: 'ingest',
    access: WRITE,
    request: UploadRequest,
    answer: named('BlobInfo', blob),
    http: { route: 'POST /v1/sessions/:ref/blobs', summary: 'Upload a blob', bytes: 'request' },
    rawPath: ['data'],
    // It reads all parts back, to find the blob's id.
    timeoutMs: 120_000,
  },
  'blob.abort': { service: 'ingest', access: WRITE, request: AbortRequest, answer: emptyAnswer },
  'blob.read': {
    service: 'replay',
    access: READ_EVENTS,
    request: ReadBlobRequest,
    answer: blob.extend({ offset: count, data: z.string().describe('In base64.') }),
    http: { route: 'GET /v1/sessions/:ref/blobs/:id', summary: 'Download a blob', bytes: 'answer' },
  },
} satisfies Operations;
