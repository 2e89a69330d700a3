import type { Stats } from '#client';
import { Users } from 'lucide-react';
import { Link } from 'wouter';
import { AVAILABILITY } from '../sessions/badges';
import { link, personLink } from '../shell/address';
import { bytes, count } from '../ui/format';
import { Card } from '../ui/layout';
import { Empty } from '../ui/states';

const COUNTED = ['retained', 'partial', 'aged_out'] as const;

export function AvailabilityChart({ sessions }: { sessions: Stats['sessions'] }) {
  return (
    <Card title="Sessions by availability">
      <div className="body stack">
        <div className="shares" aria-hidden>
          {COUNTED.filter((name) => sessions[name] > 0).map((name) => (
            <i key={name} data-tone={AVAILABILITY[name].tone} style={{ flexGrow: sessions[name] }} />
          ))}
        </div>
        <ul className="legend">
          {COUNTED.map((name) => (
            <li key={name}>
              <Link href={link('/sessions', { availability: name })}>
                <i className="dot" data-tone={AVAILABILITY[name].tone} />
                <span className="name">{AVAILABILITY[name].caption}</span>
                <span className="muted small">{AVAILABILITY[name].meaning}</span>
                <strong>{count(sessions[name])}</strong>
              </Link>
            </li>
          ))}
        </ul>
      </div>
    </Card>
  );
}

export function TopPrincipals({ principals }: { principals: Stats['top_principals'] }) {
  return (
    <Card title="Top principals">
      {principals.length === 0 ? (
        <Empty icon={Users} title="Nobody yet">
          Principals appear here once they have written.
        </Empty>
      ) : (
        <div className="scrolls">
          <table>
            <thead>
              <tr>
                <th>Principal</th>
                <th className="number">Sessions</th>
                <th className="number">Events</th>
                <th className="number">Bytes</th>
              </tr>
            </thead>
            <tbody>
              {principals.map((row) => (
                <tr key={row.principal}>
                  <td className="clip name" title={row.principal}>
                    <Link href={personLink(row.principal)}>{row.principal}</Link>
                  </td>
                  <td className="number">{count(row.sessions)}</td>
                  <td className="number">{count(row.events)}</td>
                  <td className="number">{bytes(row.bytes)}</td>
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      )}
    </Card>
  );
}
