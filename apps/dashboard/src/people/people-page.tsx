import { UserSearch } from 'lucide-react';
import { useQueryString } from '../shell/address';
import { TextField } from '../ui/controls';
import { Filters } from '../ui/filters';
import { Page } from '../ui/layout';
import { Empty } from '../ui/states';
import { Principal } from './principal';
import { RevokeOneToken } from './revoke-one-token';

export function PeoplePage() {
  const { principal } = useQueryString();
  return (
    <Page title="People" lead="See what is held about a principal, hand it over, or erase it.">
      <div className="stack narrow">
        <Filters verb="Look up">
          <TextField
            label="Principal"
            name="principal"
            placeholder="The exact name, as in a token’s sub claim"
            required
          />
        </Filters>
        {principal ? (
          <Principal key={principal} principal={principal} />
        ) : (
          <>
            <div className="card">
              <Empty icon={UserSearch} title="Look up a principal">
                Enter a name, or follow one from the overview, a session or the audit trail.
              </Empty>
            </div>
            <RevokeOneToken />
          </>
        )}
      </div>
    </Page>
  );
}
