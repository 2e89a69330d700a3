import './ai-sdk/answers';
import './ai-sdk/chats';
import './ai-sdk/recordings';
import './ai-sdk/sizes';

it('runs on version 6', () => {
  expect(jest.requireActual('ai/package.json').version).toMatch(/^6\./);
});
