import { deepStrictEqual } from 'node:assert';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { AIMessage } from '@langchain/core/messages';
import { MessagesAnnotation, START, StateGraph } from '@langchain/langgraph';
import { PostgresSaver } from '@langchain/langgraph-checkpoint-postgres';
import { answerWords, newSessions } from '../load/events.mjs';
import { timed } from '../load/measure.mjs';
import { startPostgresBaseline } from '../systems/postgres.mjs';
import { THIS_CHECKOUT } from '../systems/processes.mjs';
import { startSessionlog } from '../systems/sessionlog.mjs';
import { alternate, using } from './compared.mjs';

const [QUESTION_WORDS, ANSWER_WORDS] = [20, 150];
const WARM_UP_TURNS = 20;

const questionOf = (turn) => answerWords(2 * turn, QUESTION_WORDS).join('');
const answerOf = (turn) => answerWords(2 * turn + 1, ANSWER_WORDS).join('');

/** One graph on two savers. It runs in the load generator, as it would in an application. */
export async function compareSavers({ langgraphRounds, threads, turns, record }) {
  const [{ SessionlogClient }, { SessionlogSaver }] = await importSdk('index.js', 'adapters/langgraph/index.js');
  await using(await startSessionlog(), async (ours) =>
    using(await startPostgresBaseline(), async (theirs) => {
      const sides = [
        {
          name: 'sessionlog',
          system: ours,
          open: () => new SessionlogSaver({ client: new SessionlogClient({ url: ours.url, token: ours.token }) }),
        },
        { name: 'postgres', system: theirs, open: () => PostgresSaver.fromConnString(theirs.databaseUrl) },
      ];
      for (const side of sides) await converse(side, threads, Math.min(turns, WARM_UP_TURNS));
      await alternate(sides, langgraphRounds, async (side) =>
        record(`langgraph/${side.name}`, await converse(side, threads, turns)),
      );
    }),
  );
}

/** A copy among the benchmark's dependencies finds LangGraph there, as an installed SDK does. */
function importSdk(...files) {
  const copy = join(import.meta.dirname, '../node_modules/.sessionlog-client');
  cpSync(join(THIS_CHECKOUT, 'libs/client/dist/esm'), copy, { recursive: true });
  return Promise.all(files.map((file) => import(pathToFileURL(join(copy, file)))));
}

async function withGraph(open, work) {
  const checkpointer = open();
  const model = ({ messages }) => ({ messages: [new AIMessage(answerOf((messages.length - 1) / 2))] });
  try {
    await checkpointer.setup?.();
    return await work(
      new StateGraph(MessagesAnnotation).addNode('model', model).addEdge(START, 'model').compile({ checkpointer }),
    );
  } finally {
    await checkpointer.end?.();
  }
}

/** Every thread goes from empty to its last turn, since a turn's cost grows with its thread. */
async function converse({ system, open }, threads, turns) {
  const configs = newSessions(threads).map(({ name }) => ({ configurable: { thread_id: name } }));
  const result = await withGraph(open, (graph) =>
    timed(system, async () => {
      const tookMs = [];
      const play = async (config) => {
        for (let turn = 0; turn < turns; turn++) {
          const startedAt = performance.now();
          await graph.invoke({ messages: [{ role: 'user', content: questionOf(turn) }] }, config);
          tookMs.push(performance.now() - startedAt);
        }
      };
      await Promise.all(configs.map(play));
      await system.settle?.();
      return { units: tookMs.length, tookMs };
    }),
  );

  // A new saver on a new client has nothing cached.
  const expected = Array.from({ length: turns }, (_, turn) => [questionOf(turn), answerOf(turn)]).flat();
  await withGraph(open, async (graph) => {
    for (const config of configs) {
      const { messages } = (await graph.getState(config)).values;
      deepStrictEqual(
        messages.map(({ content }) => content),
        expected,
      );
    }
  });
  await system.settleAll?.();
  return result;
}
