import { randomBytes } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { requireBuilt } from '../systems/processes.mjs';
import { startSessionlog } from '../systems/sessionlog.mjs';
import { using } from './compared.mjs';

const MIB = 1024 * 1024;

const statusMib = (pid, name) =>
  new RegExp(`${name}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1] / 1024;

/** With how far each process's resident memory rose meanwhile, at its peak. It needs Linux. */
async function measured(pids, blobMib, work) {
  const before = Object.entries(pids).map(([name, pid]) => {
    writeFileSync(`/proc/${pid}/clear_refs`, '5');
    return [name, pid, statusMib(pid, 'VmRSS')];
  });
  const startedAt = performance.now();
  await work();
  const added = before.map(([name, pid, mib]) => [`${name}_added_mib`, statusMib(pid, 'VmHWM') - mib]);
  return { mib_per_second: (1000 * blobMib) / (performance.now() - startedAt), ...Object.fromEntries(added) };
}

async function* content(mib) {
  const chunk = randomBytes(64 * 1024);
  for (let sent = 0; sent < mib * MIB; sent += chunk.length) yield chunk;
}

/** One blob through the SDK, with all five services in one process. */
export async function measureBlobs({ blobMib, record }) {
  await using(await startSessionlog(), async (system) => {
    const { SessionlogClient } = requireBuilt('libs/client/src/index.js');
    const [services] = system.pids;
    const children = readFileSync(`/proc/${services}/task/${services}/children`, 'utf8').trim().split(' ');
    const nats = children.find((pid) => readFileSync(`/proc/${pid}/comm`, 'utf8').startsWith('nats'));
    const pids = { services, sdk: process.pid, nats };

    for (const [transport, endpoint] of Object.entries({ http: { url: system.url }, nats: { nats: system.nats } })) {
      const client = new SessionlogClient({ ...endpoint, token: system.token });
      let id;
      const upload = async (mib) => ({ id } = await client.uploadBlob(transport, content(mib)));
      const download = async () => (await client.downloadBlob(transport, id)).body.pipeTo(new WritableStream());
      // So that the code is loaded.
      await upload(1).then(download);

      record(`blob_upload/${transport}`, await measured(pids, blobMib, () => upload(blobMib)));
      record(`blob_download/${transport}`, await measured(pids, blobMib, download));
      await client.append(transport, { type: 'file', data: null, blobs: [id] });
      const startedAt = performance.now();
      await client.redact(transport, [1]);
      while ((await client.getSession(transport)).redaction !== 'done') await sleep(20);
      record('redacting_the_blob', { ms: performance.now() - startedAt });
    }
  });
}
