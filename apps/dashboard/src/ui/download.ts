/** Long enough for the browser to have started saving. */
const LINK_LIFE_MS = 60_000;
const BATCH_CHARS = 1 << 22;

/** Saves lines as a file. Nothing is saved unless all of them arrive, so a broken export cannot pass for a whole one. */
export async function downloadLines(name: string, extension: string, lines: AsyncIterable<string>): Promise<void> {
  // A browser may keep blobs on disk, which strings never leave memory for.
  const parts: Blob[] = [];
  let batch = '';
  for await (const line of lines) {
    batch += `${line}\n`;
    if (batch.length < BATCH_CHARS) continue;
    parts.push(new Blob([batch]));
    batch = '';
  }
  const stem = name.replace(/[^\p{L}\p{N}_-]+/gu, '-').slice(0, 60);
  save(new Blob([...parts, batch], { type: 'application/x-ndjson' }), `${stem}.${extension}`);
}

export function save(content: Blob, name: string): void {
  const link = document.createElement('a');
  link.href = URL.createObjectURL(content);
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), LINK_LIFE_MS);
}
