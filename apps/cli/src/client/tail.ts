import type { DraftFrame, PageInfo, RawEvent, SessionlogClient } from '#client';
import { toOneLine } from '#transcripts';
import { printProgress } from '../output';
import { connect, type ClientCommandOptions } from './connect';
import { retainedPages } from './retained-pages';
import { print, printable, printLines, warn, warnUnlessRetained } from './terminal';

interface TailOptions extends ClientCommandOptions {
  follow?: boolean;
  drafts?: boolean;
  lines?: number;
}

/** Begins each line of a draft, so that none can pass for an event's. */
const DRAFT_MARGIN = '… ';

export async function tailCommand(ref: string, options: TailOptions): Promise<void> {
  const client = await connect(options);
  const format = options.json ? asJson : asText;
  const start = await startOf(client, ref, options.lines);

  // The backlog is read in pages even when following, so that a server that is down is an error and not a long wait.
  let last: PageInfo | undefined;
  for await (const page of retainedPages(client, ref, start)) {
    await printLines(page.events.map(format));
    last = page;
  }
  if (options.follow && last?.reason === 'session_not_found') printProgress(`Waiting for "${ref}" to be created`);
  else if (last) warnUnlessRetained(ref, last);
  if (!options.follow) return;

  const frames = client.frames(ref, {
    after: last?.next_cursor,
    raw: true,
    draft: options.drafts,
    onRetry: (error, failures) => failures === 1 && warn(`reconnecting: ${error.message}`),
  });
  const draftAsText = draftPrinter();
  let inDraft = false;
  for await (const frame of frames) {
    const wasInDraft: boolean = inDraft;
    inDraft = frame.kind === 'draft' && !options.json;
    if (inDraft !== wasInDraft) await print(inDraft ? DRAFT_MARGIN : '\n');
    if (frame.kind === 'draft') await print(options.json ? draftAsJson(frame) : draftAsText(frame));
    if (frame.kind === 'event') await printLines([format(frame.event)]);
    if (frame.kind === 'redacted') printProgress(`Redacted: seq ${frame.seqs.join(', ')}`);
    if (frame.kind === 'rolled') printProgress(`Generation ${frame.generation} began (${frame.reason})`);
  }
}

/** It names the generation, or else the pages after the first would report on archived ones too. */
async function startOf(client: SessionlogClient, ref: string, lines: number | undefined) {
  const { events, generation } = await client.read(ref, { order: 'desc', limit: 1, largeData: false });
  const [newest] = events;
  if (generation === null) return {};
  if (!newest || lines === undefined) return { generation };
  return lines === 0
    ? { generation, after: newest.cursor }
    : { generation, from_seq: Math.max(1, newest.seq - lines + 1) };
}

function asJson({ raw, data, ...fields }: RawEvent): string {
  return `${JSON.stringify(fields).slice(0, -1)},"data":${toOneLine(raw)}}`;
}

function asText({ seq, at, time, type, role, raw, blobs, redacted }: RawEvent): string {
  const content = [
    redacted ? '(redacted)' : raw.replace(/[\t\r\n]+/g, ' '),
    ...(blobs ?? []).map((id) => `blob ${id}`),
  ];
  return printable([seq, time ?? at, role ? `${type}/${role}` : type, ...content].join('  '));
}

function draftAsJson({ epoch, first_index, raw = [] }: DraftFrame): string {
  return `{"draft":{"epoch":${epoch},"first_index":${first_index},"chunks":[${toOneLine(raw.join(','))}]}}\n`;
}

/** Strings run on as text, and other chunks as JSON. Half an emoji or half a CRLF at a frame's end waits for the rest. */
function draftPrinter(): (frame: DraftFrame) => string {
  let half = '';
  return ({ chunks, raw = [] }) => {
    const text = half + chunks.map((chunk, index) => (typeof chunk === 'string' ? chunk : `${raw[index]} `)).join('');
    half = /[\r\ud800-\udbff]$/.exec(text)?.[0] ?? '';
    const lines = text.slice(0, text.length - half.length).split(/\r?\n/);
    return lines.map(printable).join(`\n${DRAFT_MARGIN}`);
  };
}
