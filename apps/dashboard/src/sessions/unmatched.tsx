import { NearNames } from '../people/near-names';
import { changeQuery, useQueryList, useQueryString } from '../shell/address';
import { NoMatch, tidy } from '../ui/names';

/** What each of these filters takes. */
const NOUNS = { ref: 'ref', prefix: 'ref', parent: 'ref', forked_from: 'ref', actor: 'actor' };

/** Also on either side of the colon, as in a line that was copied from JSON. */
const tidyLabel = (label: string) =>
  label.replace(/^([^:]*):(.*)$/s, (_, key: string, value: string) => `${tidy(key)}:${tidy(value)}`);

/** For filters that found nothing: points out the names that may be why. */
export function Unmatched() {
  const query = useQueryString();
  const labels = useQueryList('label');
  const pick = (name: string, value: string | string[]) => changeQuery({ [name]: value, after: null });
  const strays = Object.entries(NOUNS).flatMap(([field, noun]) => {
    const name = query[field];
    return name && tidy(name) !== name ? [{ field, noun, name }] : [];
  });

  return (
    <>
      {query.principal && <NearNames name={query.principal} onPick={(near) => pick('principal', near)} />}
      {strays.map(({ field, noun, name }) => (
        <NoMatch key={field} name={name} onPick={(near) => pick(field, near)}>
          Nothing was found with the {noun}
        </NoMatch>
      ))}
      {labels.map(
        (label, index) =>
          tidyLabel(label) !== label && (
            <NoMatch
              key={index}
              name={label}
              near={[tidyLabel(label)]}
              onPick={(near) => pick('label', labels.with(index, near))}
            >
              Nothing was found with the label
            </NoMatch>
          ),
      )}
    </>
  );
}
