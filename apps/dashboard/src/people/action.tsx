import type { ReactNode } from 'react';

export function Action({ title, help, children }: { title: string; help: string; children: ReactNode }) {
  return (
    <section className="action">
      <div>
        <h2>{title}</h2>
        <p className="muted small">{help}</p>
      </div>
      {children}
    </section>
  );
}
