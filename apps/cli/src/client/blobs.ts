import { randomUUID } from 'node:crypto';
import { createReadStream, createWriteStream } from 'node:fs';
import { realpath, rename, rm, stat } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { lookup } from 'mime-types';
import type { Download } from '#client';
import { limits } from '#domain';
import { codeOf, printProgress, printResult } from '../output';
import { connect, type ClientCommandOptions } from './connect';

export async function putBlob(
  ref: string,
  file: string,
  options: ClientCommandOptions & { contentType?: string },
): Promise<void> {
  const client = await connect(options);
  const content_type = options.contentType ?? (lookup(file) || undefined);
  const blob = await client.uploadBlob(ref, file === '-' ? process.stdin : await open(file), { content_type });
  if (!options.json)
    printProgress(
      `Stored ${blob.bytes} bytes of ${blob.content_type}. Name the blob in an event of ${ref} within a day.`,
    );
  printResult(options, blob, blob.id);
}

export async function getBlob(
  ref: string,
  id: string,
  options: ClientCommandOptions & { output?: string },
): Promise<void> {
  const { output = '-' } = options;
  if (output === '-' && process.stdout.isTTY)
    throw new Error('A blob is not for a terminal. Give --output, or redirect it.');
  const { body, ...blob } = await (await connect(options)).downloadBlob(ref, id);
  if (output === '-') {
    return pipeline(body, process.stdout).catch((error: unknown) => {
      if (codeOf(error) !== 'EPIPE') throw error;
    });
  }

  await saveWhole(body, output);
  printResult(options, { ...blob, file: output }, `Wrote ${blob.bytes} bytes of ${blob.content_type} to ${output}`);
}

/** Half a download must not pass for the blob, nor replace a file. */
async function saveWhole(body: Download['body'], output: string): Promise<void> {
  const found = await stat(output).catch(() => null);
  if (found?.isDirectory()) throw new Error(`${output} is a folder. Name a file.`);
  // A device or a pipe cannot be replaced.
  if (found && !found.isFile()) return pipeline(body, createWriteStream(output));

  const file = found ? await realpath(output) : output;
  const partial = `${file}.${randomUUID().slice(0, 8)}.part`;
  try {
    await pipeline(body, createWriteStream(partial, { mode: found?.mode }));
    await rename(partial, file);
  } catch (error) {
    await rm(partial, { force: true });
    throw codeOf(error) === 'ENOENT' ? new Error(`${output}: there is no such folder`) : error;
  }
}

async function open(file: string) {
  const found = await stat(file).catch((error: unknown) => {
    throw codeOf(error) === 'ENOENT' ? new Error(`${file}: there is no such file`) : error;
  });
  if (found.isDirectory()) throw new Error(`${file} is a folder. A blob is one file.`);
  if (found.size > limits.blobBytes)
    throw new Error(`${file} has ${found.size} bytes, and a blob may have ${limits.blobBytes}.`);
  return createReadStream(file);
}
