import type { ClientBase } from 'pg';
import { Commit } from '#log';
import { lastMessageIn, lastMessageText } from '../last-message';
import { tagsOf } from '../tags';
import type { SessionChanges } from './batch';

const ROW = 'session_hash = $1 AND last_seq = $2 AND commit = $3';

/**
 * Replaces each stored commit that the changes redact with its stand-in, one at a time, since each may have megabytes.
 * Returns the bytes freed. A row that is damaged is left to the mender, which writes it again from the log.
 */
export async function redactRows(client: ClientBase, { address, redactions }: SessionChanges): Promise<number> {
  let freed = 0;
  for (const { seqs, replaced } of redactions) {
    for (const { commit, lastSeq } of replaced) {
      const row = [address.sessionHash, lastSeq, commit];
      const [stored] = (await client.query<{ bytes: Buffer }>(`SELECT bytes FROM commits WHERE ${ROW}`, row)).rows;
      const standIn = stored && Commit.tryDecode(stored.bytes)?.redacted(new Set(seqs));
      if (!standIn) continue;
      const update = `UPDATE commits SET tags = $4, bytes = $5 WHERE ${ROW}`;
      await client.query(update, [...row, tagsOf(standIn), standIn.bytes]);
      freed += stored.bytes.length - standIn.bytes.length;

      const message = lastMessageIn(standIn);
      const preview = 'UPDATE sessions SET last_message = $3 WHERE session_hash = $1 AND last_message_seq = $2';
      if (message) await client.query(preview, [address.sessionHash, message.seq, lastMessageText(message)]);
    }
  }
  return freed;
}
