import { existsSync, readFileSync } from 'node:fs';
import { mkdir, readdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { findOnPath, run } from './run';

/** A package manager that can put a program into a private folder, without root and without changing the system. */
export interface Source {
  id: string;
  label: string;
  available: boolean;
  unpack(folder: string, signal?: AbortSignal): Promise<void>;
}

type Apt = (program: 'apt-get' | 'apt-cache', ...args: string[]) => Promise<string>;
type ChoosePackages = (apt: Apt) => Promise<string[]>;

const DEBIAN_KEYRING = '/usr/share/keyrings/debian-archive-keyring.gpg';

export function condaForge(spec: string): Source {
  const conda = ['micromamba', 'mamba', 'conda'].map(findOnPath).find(Boolean);
  return {
    id: 'conda',
    label: 'conda-forge',
    available: conda !== undefined,
    async unpack(folder, signal) {
      const args = ['create', '--yes', '--quiet', '--prefix', folder, '--override-channels', '-c', 'conda-forge', spec];
      await run(conda ?? 'conda', args, { signal });
    },
  };
}

export function systemPackages(choose: ChoosePackages): Source {
  return {
    id: 'apt',
    label: "this system's packages",
    available: hasApt(),
    unpack: (folder, signal) => unpackDebs(folder, choose, undefined, signal),
  };
}

/** For the Debian releases before 13. */
export function debian13Packages(choose: ChoosePackages): Source {
  const source = debianPackages('trixie', choose);
  const available = source.available && ['bullseye', 'bookworm'].includes(systemCodename() ?? '');
  return { ...source, id: 'debian13', label: "Debian 13's packages", available };
}

/** Those of another Debian release, through the mirror that the system already uses. */
export function debianPackages(suite: string, choose: ChoosePackages): Source {
  const codename = systemCodename();
  return {
    id: suite,
    label: `Debian ${suite}'s packages`,
    available: hasApt() && codename !== undefined && existsSync(DEBIAN_KEYRING),
    async unpack(folder, signal) {
      const indexes = await run('apt-get', ['indextargets', '--no-release-info', '--format', '$(RELEASE) $(REPO_URI)']);
      const mirror = new RegExp(`^${codename} (\\S+/debian/?)$`, 'm').exec(indexes)?.[1];
      if (!mirror) throw new Error('apt names no Debian mirror');
      await unpackDebs(folder, choose, `deb [signed-by=${DEBIAN_KEYRING}] ${mirror} ${suite} main\n`, signal);
    },
  };
}

function systemCodename(): string | undefined {
  const release = existsSync('/etc/os-release') ? readFileSync('/etc/os-release', 'utf8') : '';
  return /^VERSION_CODENAME=(\w+)$/m.exec(release)?.[1];
}

const hasApt = () => Boolean(findOnPath('apt-get') && findOnPath('dpkg-deb'));

async function unpackDebs(folder: string, choose: ChoosePackages, sourceList?: string, signal?: AbortSignal) {
  const work = join(folder, 'apt');
  await mkdir(join(work, 'lists', 'partial'), { recursive: true });
  await mkdir(join(work, 'archives', 'partial'), { recursive: true });
  // The system's update hooks would write outside the folder.
  await writeFile(
    join(work, 'apt.conf'),
    '#clear APT::Update::Post-Invoke;\n#clear APT::Update::Post-Invoke-Success;\n',
  );
  const settings = [
    `Dir::State::Lists=${join(work, 'lists')}`,
    `Dir::Cache=${work}`,
    'Acquire::Languages=none',
    'Acquire::Retries=1',
    'Acquire::http::Timeout=20',
  ];
  if (sourceList) {
    await writeFile(join(work, 'sources.list'), sourceList);
    settings.push(`Dir::Etc::SourceList=${join(work, 'sources.list')}`, 'Dir::Etc::SourceParts=-');
  }
  const flags = ['-c', join(work, 'apt.conf'), ...settings.flatMap((setting) => ['-o', setting])];
  const apt: Apt = (program, ...args) =>
    run(program, [...flags, ...args], { cwd: work, env: { ...process.env, LC_ALL: 'C' }, signal });

  // One broken third-party source fails the update, though the packages that are wanted may be listed.
  const updateFailure = await apt('apt-get', 'update').then(
    () => undefined,
    (error: unknown) => error,
  );
  try {
    await apt('apt-get', 'download', ...(await choose(apt)));
  } catch (error) {
    throw updateFailure ?? error;
  }
  for (const file of await readdir(work)) {
    if (file.endsWith('.deb')) await run('dpkg-deb', ['-x', join(work, file), folder], { signal });
  }
  await rm(work, { recursive: true });
}
