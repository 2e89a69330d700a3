import { Undo2 } from 'lucide-react';
import { useId, type ChangeEvent } from 'react';
import { faultOf } from './form-values';
import { optionsOf, type Setting } from './settings';

interface SettingRowProps {
  setting: Setting;
  /** The tenant's own value, if it has one. */
  override: string | undefined;
  /** The deployment's default. The API does not tell it while a saved override hides it. */
  inherited: string | undefined;
  onChange: (override: string | undefined) => void;
}

const UNKNOWN_DEFAULT = 'Deployment default';

export function SettingRow({ setting, override, inherited, onChange }: SettingRowProps) {
  const id = useId();
  const { input } = setting;
  const text = override ?? inherited;
  const options = optionsOf(setting);
  const fault = faultOf(setting, override);
  const blank = input.kind === 'number' ? input.blank : undefined;
  const control = {
    id,
    value: text ?? '',
    'aria-describedby': `${id}-help ${id}-fault`,
    onChange: (event: ChangeEvent<HTMLInputElement | HTMLSelectElement>) => onChange(event.target.value),
  };

  return (
    <div className="setting">
      <div>
        <label htmlFor={id}>{setting.label}</label>
        <p id={`${id}-help`} className="muted small">
          {setting.help}
        </p>
      </div>
      <div>
        {options ? (
          <select {...control}>
            {text === undefined && <option value="">{UNKNOWN_DEFAULT}</option>}
            {Object.entries(options).map(([value, caption]) => (
              <option key={value} value={value}>
                {caption}
              </option>
            ))}
          </select>
        ) : (
          <input
            {...control}
            autoComplete="off"
            aria-invalid={fault !== undefined}
            inputMode={input.kind === 'number' ? 'decimal' : undefined}
            list={input.kind === 'time-zone' ? `${id}-zones` : undefined}
            placeholder={text === undefined ? UNKNOWN_DEFAULT : blank}
          />
        )}
        {input.kind === 'time-zone' && (
          <datalist id={`${id}-zones`}>
            {Intl.supportedValuesOf('timeZone').map((zone) => (
              <option key={zone} value={zone} />
            ))}
          </datalist>
        )}
        {fault && (
          <p id={`${id}-fault`} className="fault" role="alert">
            {fault}
          </p>
        )}
      </div>
      <div>
        {override === undefined ? (
          <span className="badge" data-tone="plain">
            Default
          </span>
        ) : (
          <button type="button" className="quiet" aria-describedby={`${id}-help`} onClick={() => onChange(undefined)}>
            <Undo2 /> Use default
          </button>
        )}
      </div>
    </div>
  );
}
