import { parseTtl } from '../arguments';
import { count, printProgress, printResult } from '../output';
import { connect, type ClientCommandOptions } from './connect';

type Options<More> = ClientCommandOptions & Partial<More>;

export async function titleCommand(ref: string, title: string, options: ClientCommandOptions): Promise<void> {
  const view = await (await connect(options)).patchSession(ref, { title: title || null });
  printResult(options, view, title ? `Set the title of ${ref}` : `Removed the title of ${ref}`);
}

export async function stopCommand(ref: string, options: Options<{ grace: number; epoch: number }>): Promise<void> {
  const answer = await (await connect(options)).stop(ref, { grace_seconds: options.grace, epoch: options.epoch });
  printResult(options, answer, answer.stopping ? `Asked the run in ${ref} to stop` : `${ref} has no such run`);
}

export async function forkCommand(
  ref: string,
  to: string,
  options: Options<{ throughSeq: number; title: string }>,
): Promise<void> {
  const { throughSeq: through_seq, title } = options;
  const view = await (
    await connect(options)
  ).fork(ref, { to, through_seq, create: { title: title === '' ? null : title } });
  printResult(options, view, `Copied ${count(view.last_seq, 'event')} of ${ref} to ${to}`);
}

export async function addShare(ref: string, options: Options<{ throughSeq: number; ttl: string }>): Promise<void> {
  const request = {
    through_seq: options.throughSeq,
    ttl_seconds: options.ttl === undefined ? undefined : parseTtl(options.ttl),
  };
  const share = await (await connect(options)).createShare(ref, request);
  if (!options.json)
    printProgress(`Share ${share.id} shows ${ref} through seq ${share.through_seq}, until ${share.expires_at}`);
  printResult(options, share, share.token);
}

export async function listShares(ref: string, options: ClientCommandOptions): Promise<void> {
  const { shares } = await (await connect(options)).listShares(ref);
  const lines = shares.map(
    ({ id, through_seq, expires_at }) => `${id}  through seq ${through_seq}  until ${expires_at}`,
  );
  if (shares.length === 0 && !options.json) printProgress('No shares');
  else printResult(options, { shares }, lines.join('\n'));
}

export async function removeShare(ref: string, id: string, options: ClientCommandOptions): Promise<void> {
  await (await connect(options)).deleteShare(ref, id);
  printResult(options, { ref, id }, `Ended share ${id}`);
}
