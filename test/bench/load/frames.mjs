import { createParser } from 'eventsource-parser';

/** Follows a session, and gives `onFrame` each frame's name and parsed data. An event's frame is named `message`. */
export function followFrames(client, request, onFrame) {
  const parser = createParser({ onEvent: ({ event = 'message', data }) => onFrame(event, JSON.parse(data)) });
  const decoder = new TextDecoder();
  return client.follow(request, (chunk) => parser.feed(decoder.decode(chunk, { stream: true })));
}
