// Compiled as ESM and as CommonJS in an empty project. PACKAGE stands for the name that the SDK is installed under.
import { isSessionlogError, SessionlogClient } from 'PACKAGE';

async function main(log: SessionlogClient): Promise<string> {
  const ref = crypto.randomUUID();
  await log.append(ref, { type: 'message', raw: '1.10' });
  const raws: string[] = (await log.history(ref, { raw: true })).messages.map(({ raw }) => raw);
  try {
    // @ts-expect-error Proves that the types were found: a misspelt option must not compile.
    void (() => log.append(ref, [], { expectedSeq: 0 }));
    await log.append(ref, { type: 'message', data: 2 }, { expected_seq: 0 });
    return 'no conflict';
  } catch (error) {
    if (!isSessionlogError(error, 'SEQ_CONFLICT')) throw error;
    return `${raws.join()} then a conflict at ${error.problem.last_seq}`;
  }
}

void main(new SessionlogClient({ url: 'URL', token: 'TOKEN' })).then(console.log);
