// Drafts, then waits for approval. With an argument it resumes, and gives that as the answer.
import { Annotation, Command, interrupt, START, StateGraph } from '@langchain/langgraph';
import { SessionlogClient } from '@sessionlog/client';
import { SessionlogSaver } from '@sessionlog/client/langgraph';

const client = new SessionlogClient({ url: process.env.SESSIONLOG_URL, token: process.env.SESSIONLOG_TOKEN });
const steps = Annotation({ reducer: (all, more) => [...all, ...more], default: () => [] });
const graph = new StateGraph(Annotation.Root({ steps }))
  .addNode('draft', () => ({ steps: [`drafted by ${process.pid}`] }))
  .addNode('review', () => ({ steps: [`${interrupt('Send it?')} by ${process.pid}`] }))
  .addEdge(START, 'draft')
  .addEdge('draft', 'review')
  .compile({ checkpointer: new SessionlogSaver({ client }) });

const [answer] = process.argv.slice(2);
const input = answer ? new Command({ resume: answer }) : { steps: [] };
const state = await graph.invoke(input, { configurable: { thread_id: 'letter' } });
console.log(JSON.stringify({ pid: process.pid, state }));
