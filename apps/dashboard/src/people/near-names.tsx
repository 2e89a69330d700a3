import { NoMatch } from '../ui/names';
import { usePrincipal } from './use-principal';

/** For a filter that found nothing: says so if the principal has no session at all, and offers those that have. */
export function NearNames({ name, onPick }: { name: string; onPick: (name: string) => void }) {
  const { data } = usePrincipal(name);
  if (data?.sessions !== 0) return null;
  return (
    <NoMatch name={name} near={data.similar} onPick={onPick}>
      No session is stored for
    </NoMatch>
  );
}
