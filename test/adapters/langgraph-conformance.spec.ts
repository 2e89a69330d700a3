import { deltaChannelHistoryTests, validate } from '@langchain/langgraph-checkpoint-validation';
import { SessionlogSaver } from '@sessionlog/client/langgraph';
import { newClient } from './support/tenant';

// The suite is written for Vitest.
expect.soft = expect;

const initializer = {
  checkpointerName: 'SessionlogSaver',
  createCheckpointer: async () => new SessionlogSaver({ client: (await newClient()).client }),
};

validate(initializer);
deltaChannelHistoryTests(initializer);
