import { findOnPath } from './run';

/** The line that installs a package on this machine, given the package's name under each manager. */
export function installCommand(names: Record<'brew' | 'dnf' | 'apk' | 'pacman' | 'apt' | 'conda', string>): string {
  const sudo = process.getuid?.() === 0 ? '' : 'sudo ';
  if (process.platform === 'darwin' || findOnPath('brew')) return `brew install ${names.brew}`;
  if (findOnPath('apt-get')) return `${sudo}apt-get update && ${sudo}apt-get install ${names.apt}`;
  if (findOnPath('dnf')) return `${sudo}dnf install ${names.dnf}`;
  if (findOnPath('apk')) return `${sudo}apk add ${names.apk}`;
  if (findOnPath('pacman')) return `${sudo}pacman -S ${names.pacman}`;
  return `conda install -c conda-forge ${names.conda}`;
}
