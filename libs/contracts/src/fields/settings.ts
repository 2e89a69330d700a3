import type { RequestedSettings, ResetOverrides } from '#domain';
import { Field, type FieldOptions } from './field';
import * as rules from './rules';

const SECONDS_PER_DAY = 86_400;

/** The members of a reset policy that a session may set too. In a tenant's policy and in a patch, null is never "absent". */
export function resetFields(onNull?: FieldOptions['onNull']) {
  class ResetFields implements ResetOverrides {
    @Field(rules.oneOf('daily', 'idle', 'none'), 'What ends a generation.', { onNull })
    mode?: 'daily' | 'idle' | 'none';

    @Field(rules.integer(0, 23), 'The hour of the daily reset.', { onNull })
    at_hour?: number;

    @Field(rules.timeZone, 'The zone of `at_hour`.', { onNull })
    time_zone?: string;

    @Field(rules.duration(SECONDS_PER_DAY), 'Reset after this long without activity.', { onNull: 'keep' })
    idle_seconds?: number | null;

    @Field(rules.duration(SECONDS_PER_DAY), 'Reset at this age, in every mode.', { onNull: 'keep' })
    max_age_seconds?: number | null;
  }
  return ResetFields;
}

export const sessionReset = rules.object(resetFields());

export const Title = () => Field(rules.title, 'What a list shows for the session.', { onNull: 'keep' });
export const ParentRef = () => Field(rules.ref, 'The session that this one is a child of. It never changes.');
export const Labels = () => Field(rules.labels, 'Strings to find the session by.');
export const Reset = () => Field(sessionReset, "Overrides of the tenant's reset policy.");
export const StartKnown = () => Field(rules.boolean, 'False if the conversation began before its first event here.');

class CreateSettings implements RequestedSettings {
  @Title()
  title?: string | null;

  @ParentRef()
  parent?: string;

  @Labels()
  labels?: Record<string, string>;

  @Reset()
  reset?: ResetOverrides;

  @StartKnown()
  start_known?: boolean;
}

export const Create = () =>
  Field(rules.object(CreateSettings), 'Settings that apply only if this request creates the session.');
