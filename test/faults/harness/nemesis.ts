import { setTimeout as sleep } from 'node:timers/promises';
import type { Random } from '../../simulation/random';
import { type Deployment, SERVICES } from './deployment';
import type { Damage } from './damages';
import type { Member } from './member';

export type Fault = SignalFault | { damage: Damage };

export interface SignalFault {
  signal: 'SIGKILL' | 'SIGSTOP';
  role: string;
  /** How long the process stays dead or stopped. */
  forMs: number;
}

/** Past the 10 s after which Postgres takes a lock from its silent holder, and the 12 s of unanswered NATS pings. */
const LONG_PAUSE_MS = 13_000;
const ROLES = ['nats', 'postgres', ...SERVICES];

/** Goes through every signal and role in shuffled rounds of 14. Each round also has the next four of the `damages`. */
export function planFaults(
  random: Random,
  count: number,
  { longPauses = false, damages = [] as Damage[] } = {},
): Fault[] {
  const faults: Fault[] = [];
  for (let round = random.int(0, ROLES.length); faults.length < count; round++) {
    const all = ROLES.flatMap((role): Fault[] => {
      const long = longPauses && role === ROLES[round % ROLES.length];
      return [
        { signal: 'SIGKILL', role, forMs: random.int(0, 300) },
        { signal: 'SIGSTOP', role, forMs: long ? LONG_PAUSE_MS : random.int(100, 1800) },
      ];
    });
    const damaging =
      damages.length > 0 ? [0, 1, 2, 3].map((n) => ({ damage: damages[(4 * round + n) % damages.length] })) : [];
    faults.push(...random.shuffle<Fault>([...all, ...damaging]));
  }
  return faults.slice(0, count);
}

/** In a cluster, the broker that is hit leads one of the log's streams. */
export async function victimOf(deployment: Deployment, role: string, random: Random): Promise<Member> {
  if (role === 'nats' && deployment.shape.brokers > 1) {
    return deployment.leaderOf(random.int(0, deployment.shape.shards - 1));
  }
  return random.pick(deployment.members.filter((member) => member.role === role));
}

/** Resolves once the victim runs again. */
export async function inflict(victim: Member, { signal, forMs }: SignalFault): Promise<void> {
  if (!victim.running) throw new Error(`${victim.name} ended by itself:\n${victim.output().slice(-2000)}`);
  if (signal === 'SIGSTOP') victim.pause();
  else await victim.kill();
  await sleep(forMs);
  if (signal === 'SIGSTOP') victim.resume();
  else await victim.start();
}
