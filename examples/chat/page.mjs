/* global document */
// The page keeps nothing: after a reload it reads the messages, then replays what has come since the last one.
import { SessionlogClient } from 'sessionlog/client';

const REF = 'example-chat';
const log = new SessionlogClient({ url: '', getToken: async () => (await fetch('/token')).text() });

const form = document.querySelector('form');
form.addEventListener('submit', (event) => {
  event.preventDefault();
  fetch('/send', { method: 'POST', body: form.elements.prompt.value });
  form.reset();
});

function addParagraph(className, textContent) {
  const paragraph = Object.assign(document.createElement('p'), { className, textContent });
  return document.querySelector('main').appendChild(paragraph);
}

let draft;
function show({ type, role, data }) {
  if (type === 'delta') (draft ??= addParagraph('streaming', '')).textContent += data;
  if (type !== 'message') return;
  draft?.remove();
  draft = undefined;
  addParagraph(role, data.content);
}

const { availability, messages } = await log.history(REF);
if (availability !== 'retained') addParagraph('notice', `Some of this conversation is missing (${availability}).`);
messages.forEach(show);
for await (const event of log.follow(REF, { after: messages.at(-1)?.cursor })) show(event);
