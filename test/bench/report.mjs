import { median } from './load/measure.mjs';

/** Each ratio: our figure, the one it is divided by, the target, and the scenario if it has one to itself. */
export const RATIOS = {
  answers_vs_events: ['answers/sessionlog', 'answers_as_events/sessionlog', 3],
  answers_vs_redis: ['answers/sessionlog', 'answers/redis', 0.6],
  open_chat_vs_postgres: ['open_chat/sessionlog', 'open_chat/postgres', 0.8],
  langgraph_vs_postgres_saver: ['langgraph/sessionlog', 'langgraph/postgres', 1, 'langgraph'],
  small_pages_vs_postgres: ['replay_pages_of_100/sessionlog', 'replay_pages_of_100/postgres', 0.8],
  replay_vs_postgres: ['replay/sessionlog', 'replay/postgres', 1],
  append_vs_postgres: ['append/sessionlog', 'append/postgres', 1.3],
  synced_vs_postgres: ['append_synced/sessionlog', 'append/postgres', 1],
  sweep_vs_purge: ['sweep', 'bare_purges', 0.4, 'sweep'],
  replay_at_ten_times: ['replay_with_1000000_events', 'replay_with_100000_events', 0.9, 'sizes'],
  search_at_ten_times: ['searches_among_all', 'searches_among_a_tenth', 0.5, 'search'],
  append_vs_durable_streams: ['append/sessionlog', 'append/durable_streams_dev', 3],
  synced_vs_durable_streams: ['append_synced/sessionlog', 'append/durable_streams_dev', 2],
  batch_vs_durable_streams: ['batch/sessionlog', 'batch/durable_streams_dev', 1.2],
  fanout_vs_durable_streams: ['fanout/sessionlog', 'fanout/durable_streams_dev', 2],
};

const FLOODS = ['appends', 'reads', 'lists'];
/** How many times its idle p99 a quiet tenant's may be during a flood. */
const MOST_SLOWDOWN = 5;

const rounded = (value) => Number(value.toPrecision(3));

/** From each measurement's rounds to the median, lowest and highest of each of its figures. */
export function summarise(samples) {
  const results = {};
  for (const [name, rounds] of samples) {
    results[name] = {};
    for (const figure of Object.keys(rounds[0])) {
      const values = rounds.map((round) => round[figure]).filter(Number.isFinite);
      if (values.length === 0) continue;
      const [min, max] = [Math.min(...values), Math.max(...values)].map(rounded);
      results[name][figure] = { median: rounded(median(values)), min, max };
    }
  }
  const ratios = {};
  for (const [name, [ours, theirs]] of Object.entries(RATIOS)) {
    if (results[ours] && results[theirs])
      ratios[name] = rounded(results[ours].per_second.median / results[theirs].per_second.median);
  }
  for (const kind of results['quiet/idle'] ? FLOODS : []) {
    const p99Of = (name) => results[name].p99_ms.median;
    ratios[`quiet_p99_during_${kind}`] = rounded(p99Of(`quiet/during_${kind}`) / p99Of('quiet/idle'));
  }
  return { ratios, results };
}

export function describe({ machine, ratios, results }) {
  const figure = ([name, { median, min, max }], index) =>
    `${name} ${median}${index === 0 && min !== max ? ` (${min} to ${max})` : ''}`;
  return [
    ...Object.entries(results).map(
      ([name, figures]) => `${name.padEnd(44)} ${Object.entries(figures).map(figure).join(', ')}`,
    ),
    '',
    ...Object.entries(ratios).map(([name, ratio]) => {
      const least = RATIOS[name]?.[2];
      const [target, missed] = least ? [least, ratio < least] : [`at most ${MOST_SLOWDOWN}`, ratio > MOST_SLOWDOWN];
      return `${name.padEnd(44)} ${ratio}  (target ${target}${missed ? ', missed' : ''})`;
    }),
    '',
    'Postgres and Durable Streams sync before they answer. sessionlog does so only in append_synced.',
    "The Durable Streams peer is that project's Node development server. It has a much faster one in Rust.",
    Object.entries(machine)
      .flatMap(([name, value]) => (value ? `${name} ${value}` : []))
      .join(', '),
  ].join('\n');
}
