import { AIMessage } from '@langchain/core/messages';
import { MessagesAnnotation, START, StateGraph } from '@langchain/langgraph';
import { JsonPlusSerializer } from '@langchain/langgraph-checkpoint';
import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';

export const thread = { configurable: { thread_id: 't' } };
export const ref = 'langgraph/t';

export const echo = ({ messages }) => ({ messages: [new AIMessage(`re ${messages.at(-1).text}`)] });

export const chatGraph = (checkpointer, node = echo, state = MessagesAnnotation) =>
  new StateGraph(state).addNode('model', node).addEdge(START, 'model').compile({ checkpointer });

export const say = (graph, content, config = thread) => graph.invoke({ messages: [{ role: 'user', content }] }, config);

export const textsOf = ({ messages }) => messages.map(({ content }) => content);

/** The same value never gives the same bytes twice. */
export function encryptingSerde() {
  const [inner, key] = [new JsonPlusSerializer(), randomBytes(32)];
  return {
    async dumpsTyped(value) {
      const [type, bytes] = await inner.dumpsTyped(value);
      const iv = randomBytes(12);
      const cipher = createCipheriv('aes-256-gcm', key, iv);
      const sealed = Buffer.concat([cipher.update(bytes), cipher.final()]);
      return [`${type}+aes`, Buffer.concat([iv, cipher.getAuthTag(), sealed])];
    },
    async loadsTyped(type, bytes) {
      const decipher = createDecipheriv('aes-256-gcm', key, bytes.subarray(0, 12)).setAuthTag(bytes.subarray(12, 28));
      return inner.loadsTyped(
        type.replace('+aes', ''),
        Buffer.concat([decipher.update(bytes.subarray(28)), decipher.final()]),
      );
    },
  };
}
