import { runWith } from './ai-sdk/versions';

runWith('ai', /^7\./, ['answers', 'chats', 'recordings']);
