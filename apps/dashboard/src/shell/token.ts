interface Credentials {
  token: string | null;
  /** Why the last token was dropped, if the server refused it. */
  refusal?: string;
}

type TabMessage = { kind: 'ask' } | { kind: 'offer' | 'signed-out'; token: string };

const STORAGE_KEY = 'sessionlog.token';
/** The tab in view answers first: with two tenants open, it is the one whose link was followed. */
const HIDDEN_TAB_DELAY_MS = 200;

// The token lasts as long as the tab. A new tab borrows it from an open one, so it needs no lasting storage.
const tabs = new BroadcastChannel(STORAGE_KEY);
const tell = (message: TabMessage) => tabs.postMessage(message);
const listeners = new Set<() => void>();
let credentials: Credentials = { token: sessionStorage.getItem(STORAGE_KEY) };

function set(next: Credentials) {
  credentials = next;
  if (next.token) sessionStorage.setItem(STORAGE_KEY, next.token);
  else sessionStorage.removeItem(STORAGE_KEY);
  for (const notify of listeners) notify();
}

export const getCredentials = () => credentials;
export const signIn = (token: string) => set({ token });

export function signOut(token: string, refusal?: string): void {
  // A late refusal of an earlier token must not end a newer sign-in.
  if (token !== credentials.token) return;
  tell({ kind: 'signed-out', token });
  set({ token: null, refusal });
}

export function onCredentials(notify: () => void): () => void {
  listeners.add(notify);
  return () => listeners.delete(notify);
}

function takeFromFragment() {
  const token = new URLSearchParams(location.hash.slice(1)).get('token');
  if (token === null) return;
  history.replaceState(null, '', location.pathname + location.search);
  if (token) signIn(token);
}

function answer({ data }: MessageEvent<TabMessage>) {
  const { token } = credentials;
  if (data.kind === 'ask' && token)
    setTimeout(() => tell({ kind: 'offer', token }), document.hidden ? HIDDEN_TAB_DELAY_MS : 0);
  if (data.kind === 'offer' && !token) signIn(data.token);
  if (data.kind === 'signed-out' && data.token === token) set({ token: null });
}

/** Signs in from a `#token=` link, now or when one is pasted into this tab, or else from another tab. */
export function findToken(): void {
  takeFromFragment();
  addEventListener('hashchange', takeFromFragment);
  tabs.addEventListener('message', answer);
  if (!credentials.token) tell({ kind: 'ask' });
}

/** Who a token says it is, for display only. A provider may name the tenant claim otherwise. */
export function claimsOf(token: string): { tenant?: string; sub?: string } {
  try {
    const payload = atob((token.split('.')[1] ?? '').replaceAll('-', '+').replaceAll('_', '/'));
    const json = new TextDecoder().decode(Uint8Array.from(payload, (char) => char.charCodeAt(0)));
    const { tenant, sub } = JSON.parse(json) as Record<string, unknown>;
    return { tenant: typeof tenant === 'string' ? tenant : undefined, sub: typeof sub === 'string' ? sub : undefined };
  } catch {
    return {};
  }
}
