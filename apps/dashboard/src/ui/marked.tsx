import { Fragment } from 'react';

/** Text with some of it marked. Each range is a start and an end, and they come in order. */
export function Marked({ text, ranges }: { text: string; ranges: readonly (readonly number[])[] }) {
  const cuts = [0, ...ranges.flat()];
  return cuts.map((cut, index) => {
    const Tag = index % 2 ? 'mark' : Fragment;
    return <Tag key={index}>{text.slice(cut, cuts[index + 1])}</Tag>;
  });
}
