import { ChartColumn, LogOut, MessagesSquare, ScrollText, SlidersHorizontal, TextSearch, Users } from 'lucide-react';
import { use, useEffect, useRef, type ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import { Fact } from '../ui/layout';
import { Brand } from './brand';
import { Holder } from './door';
import { ThemeSwitch } from './theme';
import { signOut } from './token';

const SECTIONS = [
  { path: '/', caption: 'Overview', icon: ChartColumn },
  { path: '/sessions', caption: 'Sessions', icon: MessagesSquare },
  { path: '/search', caption: 'Search', icon: TextSearch },
  { path: '/policy', caption: 'Policy', icon: SlidersHorizontal },
  { path: '/people', caption: 'People', icon: Users },
  { path: '/audit', caption: 'Audit', icon: ScrollText },
];

function focusSearchOnSlash(event: KeyboardEvent) {
  const typing = event.target instanceof Element && event.target.closest('input, select, dialog');
  const search = document.querySelector<HTMLElement>('[role=search] input');
  if (event.key !== '/' || typing || !search) return;
  event.preventDefault();
  search.focus();
}

export function Frame({ token, children }: { token: string; children: ReactNode }) {
  const [path] = useLocation();
  const section = path === '/session' ? '/sessions' : path;
  const holder = use(Holder);
  const main = useRef<HTMLElement>(null);
  const shownPath = useRef(path);

  // As after a page load, the keyboard and screen readers start from the top of a new view.
  useEffect(() => {
    if (shownPath.current === path) return;
    shownPath.current = path;
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [path]);

  useEffect(() => {
    addEventListener('keydown', focusSearchOnSlash);
    return () => removeEventListener('keydown', focusSearchOnSlash);
  }, []);

  return (
    <div className="shell">
      <button type="button" className="button skip" onClick={() => main.current?.focus()}>
        Skip to content
      </button>
      <header className="sidebar">
        <Brand />
        <nav aria-label="Views">
          {SECTIONS.map(({ path, caption, icon: Icon }) => (
            <Link key={path} href={path} aria-current={path === section ? 'page' : undefined}>
              <Icon /> {caption}
            </Link>
          ))}
        </nav>
        <div className="account">
          <dl className="facts">
            <Fact label="Tenant">{holder?.tenant}</Fact>
            <Fact label="Admin">{holder?.principal}</Fact>
          </dl>
          <div className="row">
            <ThemeSwitch />
            <button type="button" className="quiet" title="Sign out" onClick={() => signOut(token)}>
              <LogOut />
            </button>
          </div>
        </div>
      </header>
      <main ref={main} tabIndex={-1}>
        {children}
      </main>
    </div>
  );
}
