const COLOURS = { sessionlog: '#2563eb', postgres: '#64748b', redis: '#64748b', durable_streams_dev: '#94a3b8' };
const NAMES = {
  sessionlog: 'sessionlog',
  postgres: 'Fastify + Postgres',
  redis: 'Fastify + Redis',
  durable_streams_dev: 'Durable Streams*',
};
const FOOTNOTE = '* Its Node development server. That project has a much faster one in Rust.';
const PANELS = [
  [
    'Streamed answers a second',
    'answers/sessionlog',
    ['answers_as_events/sessionlog', 'sessionlog, no drafts'],
    'answers/redis',
  ],
  ['Chats opened a second', 'open_chat/sessionlog', 'open_chat/postgres'],
  ['LangGraph turns a second', 'langgraph/sessionlog', ['langgraph/postgres', 'Its Postgres saver']],
  [
    'Appends a second',
    'append/sessionlog',
    ['append_synced/sessionlog', 'sessionlog, synced'],
    'append/postgres',
    'append/durable_streams_dev',
  ],
  ['Events replayed a second', 'replay/sessionlog', 'replay/postgres'],
  ['Events a second, 50 a request', 'batch/sessionlog', 'batch/durable_streams_dev'],
  ['Deliveries a second to 1,000 readers', 'fanout/sessionlog', 'fanout/durable_streams_dev'],
];
const [WIDTH, LEFT, BARS, ROW] = [720, 150, 470, 24];

/** Medians as bars, each with a line from its lowest round to its highest. Each panel has its own scale. */
export function chart({ results }) {
  const parts = [];
  let y = 0;
  for (const [title, ...entries] of PANELS) {
    if (!entries.every((entry) => results[[entry].flat()[0]])) continue;
    const bars = entries.map((entry) => {
      const [key, label] = [entry].flat();
      const system = key.split('/')[1];
      return { ...results[key].per_second, colour: COLOURS[system], label: label ?? NAMES[system] };
    });
    const x = (value) => Math.round(LEFT + (BARS * value) / Math.max(...bars.map(({ max }) => max)));
    parts.push(`<text x="16" y="${(y += 32)}" font-weight="600">${title}</text>`);
    for (const { median, min, max, colour, label } of bars) {
      y += ROW;
      parts.push(
        `<text x="${LEFT - 8}" y="${y}" text-anchor="end">${label}</text>`,
        `<rect x="${LEFT}" y="${y - 13}" width="${x(median) - LEFT}" height="17" rx="2" fill="${colour}"/>`,
        `<path d="M${x(min)} ${y - 4.5}H${x(max)}" stroke="#0f172a"/>`,
        `<text x="${x(max) + 8}" y="${y}">${median.toLocaleString('en')}</text>`,
      );
    }
  }
  parts.push(`<text x="16" y="${(y += 32)}">${FOOTNOTE}</text>`);
  const frame = `xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${y + 20}" font-family="sans-serif" font-size="13" fill="#0f172a"`;
  return `<svg ${frame}>\n<rect width="100%" height="100%" fill="#fff"/>\n${parts.join('\n')}\n</svg>\n`;
}
