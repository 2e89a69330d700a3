import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { eventually } from '../../support';
import { eventsOf } from './tenant';

// A tenant's sessions as a file, with each event's data byte for byte. A call in parts has a thousand events, hence gzip.

const fileOf = (release: string) => join(__dirname, '../fixtures', release, 'typescript.json.gz');

/** Gives the types of the events that it has saved. */
export async function saveSessions(client, release: string): Promise<string[]> {
  const views = await eventually(async () => {
    const { sessions, stale } = await client.admin.listSessions();
    return !stale && sessions;
  });
  const sessions = [];
  // Parents come first.
  for (const view of views.sort((a, b) => Number(a.parent !== null) - Number(b.parent !== null))) {
    const { principal, ref, title, labels, reset, parent } = view;
    const stored = await eventsOf(client, ref, { principal, raw: true });
    const files = [];
    for (const id of new Set(stored.flatMap(({ blobs = [] }) => blobs))) {
      const { content_type, body } = await client.downloadBlob(ref, id, { principal });
      files.push({ content_type, base64: Buffer.from(await new Response(body).arrayBuffer()).toString('base64') });
    }
    const events = stored.map(({ type, role, id, system, blobs, raw }) => ({ type, role, id, system, blobs, raw }));
    const redacted = stored.filter((event) => event.redacted).map(({ seq }) => seq);
    sessions.push({ principal, ref, create: { title, labels, reset, parent }, files, events, redacted });
  }
  mkdirSync(dirname(fileOf(release)), { recursive: true });
  const withoutNulls = (_, value) => value ?? undefined;
  writeFileSync(fileOf(release), gzipSync(JSON.stringify(sessions, withoutNulls, 1)));
  return [...new Set<string>(sessions.flatMap(({ events }) => events.map(({ type }) => type)))].sort();
}

export async function loadSessions(client, release: string): Promise<void> {
  const sessions = JSON.parse(gunzipSync(readFileSync(fileOf(release))).toString());
  for (const { principal, ref, create, files, events, redacted } of sessions) {
    for (const { content_type, base64 } of files)
      await client.uploadBlob(ref, Buffer.from(base64, 'base64'), { principal, content_type });
    while (events.length > 0) await client.append(ref, events.splice(0, 1000), { principal, create });
    if (redacted.length > 0) await client.redact(ref, redacted, { principal });
  }
}
