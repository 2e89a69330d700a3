import type { ReactNode } from 'react';

interface PageProps {
  title: string;
  lead?: ReactNode;
  actions?: ReactNode;
  /** Takes the window's height and scrolls inside. */
  fill?: boolean;
  children: ReactNode;
}

export function Page({ title, lead, actions, fill, children }: PageProps) {
  return (
    <div className={fill ? 'page fill' : 'page'}>
      <title>{`${title} · sessionlog`}</title>
      <header>
        <div>
          <h1>{title}</h1>
          {lead && <div className="muted row">{lead}</div>}
        </div>
        {actions && <div className="row">{actions}</div>}
      </header>
      {children}
    </div>
  );
}

export function Card({ title, note, children }: { title: string; note?: ReactNode; children: ReactNode }) {
  return (
    <section className="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {note}
      </header>
      {children}
    </section>
  );
}

export function Figure({ label, value, note }: { label: string; value: ReactNode; note?: ReactNode }) {
  return (
    <div className="card">
      <dt>{label}</dt>
      <dd className="value">{value}</dd>
      {note && <dd className="muted small">{note}</dd>}
    </div>
  );
}

export function Fact({ label, children }: { label: string; children: ReactNode }) {
  return (
    <>
      <dt>{label}</dt>
      <dd>{children}</dd>
    </>
  );
}
