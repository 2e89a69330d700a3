import { setTimeout as sleep } from 'node:timers/promises';
import type { Random } from '../../simulation/random';
import { type Deployment, SERVICES } from './deployment';
import type { Member } from './member';

export interface Fault {
  signal: 'SIGKILL' | 'SIGSTOP';
  role: string;
  /** How long the process stays dead or stopped. */
  forMs: number;
}

/** Past the 10 s after which Postgres takes a lock from its silent holder, and the 12 s of unanswered NATS pings. */
const LONG_PAUSE_MS = 13_000;
const ROLES = ['nats', 'postgres', ...SERVICES];

/** Goes through every signal and role in shuffled rounds, so that each round of 14 has them all. */
export function planFaults(random: Random, count: number, { longPauses = false } = {}): Fault[] {
  const faults: Fault[] = [];
  for (let round = random.int(0, ROLES.length); faults.length < count; round++) {
    const all = ROLES.flatMap((role): Fault[] => {
      const long = longPauses && role === ROLES[round % ROLES.length];
      return [
        { signal: 'SIGKILL', role, forMs: random.int(0, 300) },
        { signal: 'SIGSTOP', role, forMs: long ? LONG_PAUSE_MS : random.int(100, 1800) },
      ];
    });
    faults.push(...random.shuffle(all));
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
export async function inflict(victim: Member, { signal, forMs }: Fault): Promise<void> {
  if (!victim.running) throw new Error(`${victim.name} ended by itself:\n${victim.output().slice(-2000)}`);
  if (signal === 'SIGSTOP') victim.pause();
  else await victim.kill();
  await sleep(forMs);
  if (signal === 'SIGSTOP') victim.resume();
  else await victim.start();
}
