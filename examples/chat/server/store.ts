import { SessionlogClient } from '@sessionlog/client';
import { SessionlogChatStore } from '@sessionlog/client/ai-sdk';
import type { ChatMessage } from './assistant';
import { settings } from './settings';
import type { User } from './users';

export const connect = (token: string) => new SessionlogClient({ url: settings.SESSIONLOG_URL, token });

export const client = connect(settings.SESSIONLOG_TOKEN);
export const { admin } = connect(settings.SESSIONLOG_ADMIN_TOKEN);

/** Each user is a principal, so sessionlog keeps their chats apart, whatever id a browser names. */
export function chatsOf(user: User) {
  return new SessionlogChatStore<ChatMessage>({
    client,
    principal: user.id,
    leaseSeconds: settings.CHAT_LEASE_SECONDS,
    fileUrl: ({ chatId, fileId }) => `/api/chat/${encodeURIComponent(chatId)}/files/${fileId}`,
  });
}
