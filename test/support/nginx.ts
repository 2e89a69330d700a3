import { spawn, spawnSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { request } from 'node:https';
import { join } from 'node:path';
import { Member } from '../faults/harness/member';
import { newAuthority } from './nats-logins';
import { tempDir } from './scratch';
import { freePort } from './servers';

/** Debian keeps it off an ordinary user's PATH. */
const program = ['nginx', '/usr/sbin/nginx'].find((path) => !spawnSync(path, ['-v']).error);
export const hasNginx = program !== undefined;

if (!hasNginx && process.env.TEST_EVERYTHING) throw new Error('TEST_EVERYTHING is set, and nginx is not installed');
if (!hasNginx) process.stderr.write('Skipping the tests of deploy/nginx.conf: nginx is not installed.\n');

/** nginx with deploy/nginx.conf, of which only the addresses and the paths are changed. */
export async function startNginx(gateways: string[]) {
  const [folder, port, authority] = [tempDir(), await freePort(), newAuthority()];
  const { cert, key } = authority.issue();
  // Each try of the last one is a fault that nginx calls critical, like running out of connections.
  const servers = [...gateways.map((url) => new URL(url).host), `unix:${folder}/missing max_fails=0`];
  const ours = readFileSync(join(__dirname, '../../deploy/nginx.conf'), 'utf8')
    .replace('server 127.0.0.1:7400;', servers.map((server) => `server ${server};`).join('\n'))
    .replace('listen 443', `listen 127.0.0.1:${port}`)
    .replace('/etc/nginx/tls/sessionlog.crt', cert)
    .replace('/etc/nginx/tls/sessionlog.key', key)
    .replaceAll('/var/log/nginx', folder);
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'];
  // Debian's own nginx.conf turns gzip on.
  const main = `daemon off; master_process off; pid ${folder}/pid; events {}
    http { gzip on; access_log off; ${temporary.map((name) => `${name}_temp_path ${folder}/${name};`).join(' ')} ${ours} }`;
  writeFileSync(join(folder, 'nginx.conf'), main);

  const [url, ca] = [`https://127.0.0.1:${port}`, readFileSync(authority.file)];
  const member = new Member({
    name: 'nginx',
    role: 'nginx',
    logFile: join(folder, 'nginx.log'),
    launch: (log) =>
      spawn(program, ['-p', folder, '-e', 'stderr', '-c', 'nginx.conf'], { stdio: ['ignore', log, log] }),
    isReady: () =>
      new Promise((resolve, reject) =>
        request(`${url}/healthz`, { ca }, (answer) => resolve(answer.resume().statusCode === 200))
          .on('error', reject)
          .end(),
      ),
  });
  await member.start();
  const logs = () => readdirSync(folder).filter((name) => name.endsWith('.log'));
  return {
    url,
    ca,
    folder,
    logged: () =>
      logs()
        .map((name) => readFileSync(join(folder, name), 'utf8'))
        .join(''),
    stop: () => member.stop(),
  };
}
