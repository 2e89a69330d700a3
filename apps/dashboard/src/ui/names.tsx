import type { ReactNode } from 'react';
import { Notice } from './states';

const STRAY = String.raw`[\s"'\x60\u200b-\u200f\u2018-\u201f\u2060]+`;
const STRAY_ENDS = new RegExp(`^${STRAY}|${STRAY}$`, 'g');

/** Without the spaces and quotes that a paste brings along. */
export const tidy = (pasted: string) => pasted.replace(STRAY_ENDS, '');

/** A name exactly as it is: a stray space shows. */
export function Name({ children }: { children: string }) {
  return <q className="exact">{children}</q>;
}

interface NoMatchProps {
  name: string;
  /** Without any, the tidied name is offered, if that is another. */
  near?: readonly string[];
  onPick: (name: string) => void;
  /** The start of a sentence that the name ends. */
  children: ReactNode;
}

export function NoMatch({ name, near, onPick, children }: NoMatchProps) {
  const offers = near ?? [tidy(name)].filter((tidied) => tidied && tidied !== name);
  return (
    <Notice tone={offers.length > 0 ? 'warn' : 'plain'}>
      {children} <Name>{name}</Name>. Names are compared exactly.
      {offers.map((offer) => (
        <button key={offer} type="button" className="offer" onClick={() => onPick(offer)}>
          Did you mean <Name>{offer}</Name>?
        </button>
      ))}
    </Notice>
  );
}
