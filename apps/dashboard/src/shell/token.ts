interface Credentials {
  token: string | null;
  /** Why the tab was signed out. While it has a reason, it borrows no other tab's token. */
  signedOut: SignOut | null;
}

export interface SignOut {
  reason: string;
  refused: boolean;
}

type TabMessage =
  | { kind: 'ask'; tab: number }
  | { kind: 'offer'; tab: number; token: string }
  | { kind: 'signed-out'; token: string; why: SignOut };

const TOKEN_KEY = 'sessionlog.token';
const SIGNED_OUT_KEY = 'sessionlog.signed-out';
/** The tab in view answers first: with two tenants open, it is the one whose link was followed. */
const HIDDEN_TAB_DELAY_MS = 200;

// The token lasts as long as the tab. A new tab borrows it from an open one, so it needs no lasting storage.
const tabs = new BroadcastChannel(TOKEN_KEY);
const thisTab = Math.random();
const tell = (message: TabMessage) => tabs.postMessage(message);
const listeners = new Set<() => void>();

const stored = (): Credentials => ({
  token: sessionStorage.getItem(TOKEN_KEY),
  signedOut: JSON.parse(sessionStorage.getItem(SIGNED_OUT_KEY) ?? 'null') as SignOut | null,
});
let credentials = stored();

function set(next: Credentials) {
  credentials = next;
  if (next.token) sessionStorage.setItem(TOKEN_KEY, next.token);
  else sessionStorage.removeItem(TOKEN_KEY);
  sessionStorage.setItem(SIGNED_OUT_KEY, JSON.stringify(next.signedOut));
  for (const notify of listeners) notify();
}

export const getCredentials = () => credentials;
export const signIn = (token: string) => set({ token, signedOut: null });

/** Ends the sign-in in every tab that has this token. */
export function signOut(token: string, refusal?: string): void {
  // A late refusal of an earlier token must not end a newer sign-in.
  if (token !== credentials.token) return;
  const why = (ownWish: string) => ({ reason: refusal ?? ownWish, refused: refusal !== undefined });
  tell({ kind: 'signed-out', token, why: why('You signed out in another tab.') });
  set({ token: null, signedOut: why('You have signed out.') });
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

const mayBorrow = () => !credentials.token && !credentials.signedOut;

function offer(tab: number) {
  if (credentials.token) tell({ kind: 'offer', tab, token: credentials.token });
}

function answer({ data }: MessageEvent<TabMessage>) {
  if (data.kind === 'ask') setTimeout(offer, document.hidden ? HIDDEN_TAB_DELAY_MS : 0, data.tab);
  if (data.kind === 'offer' && data.tab === thisTab && mayBorrow()) signIn(data.token);
  if (data.kind === 'signed-out' && data.token === credentials.token) set({ token: null, signedOut: data.why });
}

/** Signs in from a `#token=` link, now or when one is pasted into this tab, or else from another tab. */
export function findToken(): void {
  takeFromFragment();
  addEventListener('hashchange', takeFromFragment);
  // Back can restore a page whole, with a token that the tab has given up since.
  addEventListener('pageshow', (event) => event.persisted && set(stored()));
  tabs.addEventListener('message', answer);
  if (mayBorrow()) tell({ kind: 'ask', tab: thisTab });
}
