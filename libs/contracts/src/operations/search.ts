import { z } from 'zod';
import { After, Limit, OwnerRequest } from '../fields/common';
import { Field } from '../fields/field';
import * as rules from '../fields/rules';
import { count, named, paging, timestamp } from '../shapes';
import { ADMIN, type Operations, READ } from './spec';

class SearchRequest extends OwnerRequest {
  @Field(rules.anyText, 'Words that must all occur. `"Two words"` is a phrase, and `prefi*` a prefix.', {
    required: true,
  })
  q!: string;

  @Field(rules.ref, 'Only in sessions with this ref.')
  ref?: string;

  @Field(rules.prefix, 'Only in sessions whose ref starts with this text.')
  prefix?: string;

  @Field(rules.repeatable(rules.labelFilter), 'Only in sessions with each of these labels, as key:value.')
  label?: string | string[];

  @Limit()
  limit?: number;

  @After()
  after?: string;
}

const hit = z.object({
  principal: z.string(),
  ref: z.string(),
  title: z.string().nullable(),
  seq: count.nullable().describe('Null for a hit in the title.'),
  role: z.string().nullable(),
  at: timestamp,
  snippet: z.string().describe('Plain text.'),
  matches: z.array(z.array(count).length(2)).describe('Each is a start and an end in `snippet`, in UTF-16 code units.'),
});

const stale = z.boolean().describe('The index lacks some of what was written, so there may be further hits.');
const answer = named('SearchPage', z.object({ hits: z.array(hit), ...paging, stale }));

export const searchOperations = {
  search: {
    service: 'replay',
    access: READ,
    request: SearchRequest,
    answer,
    http: { route: 'GET /v1/search', summary: 'Search titles and messages, newest first' },
    paged: true,
  },
  'admin.search': {
    service: 'replay',
    access: ADMIN,
    request: SearchRequest,
    answer,
    http: { route: 'GET /v1/admin/search', summary: "Search the tenant's titles and messages" },
    paged: true,
  },
} satisfies Operations;
