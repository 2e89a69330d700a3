import { deepStrictEqual, strictEqual } from 'node:assert';
import { eventData, newSessions } from '../load/events.mjs';
import { closedLoop, forAll } from '../load/measure.mjs';
import { countEvents, sayEach } from './workloads.mjs';

const [USERS, CHATS_EACH, SHOWN] = [16, 50, 50];
/** Of each user's chats, those that get opened. The others only fill the sidebar. */
const LONG = { chats: 4, messages: 80 };
const SHORT_MESSAGES = 2;

const filled = new WeakMap();

/** 16 users each load their sidebar, and then a chat's last messages. The unit is one such pair. */
export async function openChat(system, client, seconds) {
  if (!filled.has(system)) filled.set(system, await fillChats(system, client));
  const { tenant, users } = filled.get(system);
  let turn = 0;
  return closedLoop(system, {
    workers: USERS,
    seconds,
    async step(worker) {
      for (const request of requestsOf(tenant, users[worker][turn++ % LONG.chats])) {
        const { chunks } = await client.send(request);
        strictEqual(countEvents(chunks), SHOWN, request.path);
      }
      return 1;
    },
  });
}

const requestsOf = (tenant, chat) => [
  tenant.sidebar(chat),
  tenant.call(chat, 'GET', `/messages?order=desc&limit=${SHOWN}`),
];

async function fillChats(system, client) {
  // The other workloads' sessions must not show in these sidebars.
  const tenant = (await system.asTenant?.('open-chat')) ?? system;
  const users = Array.from({ length: USERS }, (_, index) =>
    newSessions(CHATS_EACH).map((chat) => ({ ...chat, index })),
  );
  const [long, short] = [
    users.flatMap((own) => own.slice(0, LONG.chats)),
    users.flatMap((own) => own.slice(LONG.chats)),
  ];
  await sayEach(tenant, client, short, SHORT_MESSAGES);
  await sayEach(tenant, client, long, LONG.messages);
  await system.settleAll?.();
  await system.database.query('ANALYZE');
  await forAll(long, 4, (chat) => check(tenant, client, chat, users[chat.index]));
  return { tenant, users };
}

/** In full, once. Parsing every timed answer would measure the load generator. */
async function check(tenant, client, chat, own) {
  const [{ sessions }, { messages }] = await Promise.all(requestsOf(tenant, chat).map((each) => client.json(each)));
  const dataOf = (n) => JSON.parse(eventData(n));
  deepStrictEqual(
    new Map(sessions.map(({ ref, last_message }) => [ref, last_message.text])),
    new Map(own.map(({ name, sent }) => [name, dataOf(sent).text.slice(0, 200)])),
  );
  const times = sessions.map(({ last_message }) => Date.parse(last_message.at));
  deepStrictEqual(
    times,
    times.toSorted((a, b) => b - a),
  );
  deepStrictEqual(
    messages.map(({ data }) => data),
    Array.from({ length: SHOWN }, (_, back) => dataOf(chat.sent - back)),
  );
}
