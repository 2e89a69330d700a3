import { TextField } from '../ui/controls';
import { Name } from '../ui/names';
import { Notice } from '../ui/states';

export const lacksKey = (label: string) => !/^.+:/s.test(label);

/** One field for each label of the filter. Emptying one drops it. */
export function LabelFields({ labels }: { labels: readonly string[] }) {
  return (labels.length > 0 ? labels : ['']).map((label, index) => (
    <TextField
      key={index}
      label={index === 0 ? 'Label' : 'And label'}
      name="label"
      placeholder="key:value"
      aria-invalid={label !== '' && lacksKey(label)}
    />
  ));
}

export function MalformedLabel({ label }: { label: string }) {
  return (
    <Notice tone="warn">
      A label filter is a key, a colon and a value, such as <code>app:support</code>. <Name>{label}</Name> has no{' '}
      {label.includes(':') ? 'key' : 'colon'}.
    </Notice>
  );
}
