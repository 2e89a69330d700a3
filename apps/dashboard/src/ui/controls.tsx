import { RefreshCw, type LucideIcon } from 'lucide-react';
import { useId, type ComponentProps } from 'react';

export function TextField({ label, ...input }: { label: string } & ComponentProps<'input'>) {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      <input id={id} autoComplete="off" spellCheck={false} {...input} />
    </div>
  );
}

/** `options` maps each value to its caption. */
export function SelectField({
  label,
  options,
  ...select
}: { label: string; options: Record<string, string> } & ComponentProps<'select'>) {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      <select id={id} {...select}>
        {Object.entries(options).map(([value, caption]) => (
          <option key={value} value={value}>
            {caption}
          </option>
        ))}
      </select>
    </div>
  );
}

interface SegmentedProps<T> {
  label: string;
  options: readonly { value: T; caption: string; icon?: LucideIcon }[];
  value: T;
  onChange: (value: T) => void;
}

export function Segmented<T>({ label, options, value, onChange }: SegmentedProps<T>) {
  return (
    <div className="segmented" role="group" aria-label={label}>
      {options.map(({ value: option, caption, icon: Icon }) => (
        <button
          key={caption}
          type="button"
          title={Icon && caption}
          aria-pressed={option === value}
          onClick={() => onChange(option)}
        >
          {Icon ? <Icon /> : caption}
        </button>
      ))}
    </div>
  );
}

/** Views refresh when asked and not on a timer, because each admin call adds to the audit trail. */
export function Refresh({ query }: { query: { isFetching: boolean; refetch: () => unknown } }) {
  return (
    <button type="button" className="button" onClick={() => query.refetch()}>
      <RefreshCw className={query.isFetching ? 'spin' : undefined} /> Refresh
    </button>
  );
}
