import { UserSearch } from 'lucide-react';
import { useState } from 'react';
import { useQueryString } from '../shell/address';
import { useApi } from '../shell/api';
import { ConfirmButton, formText } from '../ui/confirm';
import { TextField } from '../ui/controls';
import { Filters } from '../ui/filters';
import { Page } from '../ui/layout';
import { Empty, Notice } from '../ui/states';
import { Action } from './action';
import { Principal } from './principal';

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

function RevokeOneToken() {
  const api = useApi();
  const [revoked, setRevoked] = useState<string>();
  const revoke = async (form: FormData) => {
    const jti = formText(form, 'jti').trim();
    await api.admin.revokeTokens({ jti });
    setRevoked(jti);
  };
  return (
    <>
      <div className="card">
        <Action
          title="Revoke one token"
          help="Ends a single token, and the read tokens made with it. Its owner’s others go on working."
        >
          <ConfirmButton caption="Revoke a token" title="Revoke a token?" verb="Revoke" danger action={revoke}>
            <p>It stops working within a second, on open streams too.</p>
            <TextField label="The token’s jti claim" name="jti" required />
          </ConfirmButton>
        </Action>
      </div>
      {revoked && <Notice tone="good">The token {revoked} is revoked.</Notice>}
    </>
  );
}
