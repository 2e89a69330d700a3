/* global document */
// The page keeps nothing: after a reload it reads the messages, then follows, which gives the open draft from its start.
import { SessionlogClient } from 'sessionlog/client';

const REF = 'example-chat';
const log = new SessionlogClient({ url: '', getToken: async () => (await fetch('/token')).text() });

const form = document.querySelector('form');
form.addEventListener('submit', (event) => {
  event.preventDefault();
  fetch('/send', { method: 'POST', body: form.elements.prompt.value });
  form.reset();
});
form.elements.stop.addEventListener('click', () => fetch('/stop', { method: 'POST' }));

function addParagraph(className, textContent) {
  const paragraph = Object.assign(document.createElement('p'), { className, textContent });
  return document.querySelector('main').appendChild(paragraph);
}

let draft;
function show({ role, data, redacted }) {
  draft?.remove();
  addParagraph(role, redacted ? '[redacted]' : data.content);
}

/** Returns when something has been redacted, which the page may still show. */
async function showChat() {
  const { availability, messages, redactions } = await log.history(REF);
  document.querySelector('main').replaceChildren();
  if (availability !== 'retained') addParagraph('notice', `Some of this conversation is missing (${availability}).`);
  messages.forEach(show);
  for await (const frame of log.frames(REF, { after: messages.at(-1)?.cursor, type: 'message', draft: true })) {
    if (frame.kind === 'redacted') return;
    // No frame tells of a redaction that came while the page was not connected, but the count does.
    if (frame.kind === 'caught_up' && availability !== 'unknown' && frame.page.redactions !== redactions) return;
    if (frame.kind === 'event') show(frame.event);
    if (frame.kind === 'lease' && !frame.lease) draft?.remove();
    if (frame.kind !== 'draft') continue;
    if (frame.first_index === 0) draft = addParagraph('streaming', '');
    draft.textContent += frame.chunks.join('');
  }
}

for (;;) await showChat();
