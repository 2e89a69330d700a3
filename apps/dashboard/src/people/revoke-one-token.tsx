import { useState, type ReactNode } from 'react';
import { useApi } from '../shell/api';
import { jwtIn } from '../shell/pasted';
import { AskButton, Confirm, formText } from '../ui/confirm';
import { TextField } from '../ui/controls';
import { Name, tidy } from '../ui/names';
import { Notice } from '../ui/states';
import { Action } from './action';

/** What remains of a token that was copied only in part. */
const LEFT_OF_A_TOKEN = /^(eyJ|bearer$)/i;

/** Any text can be revoked as an id, so text that is hardly one is refused here. */
function jtiIn(pasted: string): string {
  const jti = tidy(/jti["']?\s*[:=]\s*["']?([^\s"',]+)/.exec(pasted)?.[1] ?? pasted.replace(/,\s*$/, ''));
  if (!/^[^\s"'{}]+$/.test(jti) || LEFT_OF_A_TOKEN.test(jti))
    throw new Error('That is neither a whole token nor a jti.');
  return jti;
}

export function RevokeOneToken() {
  const api = useApi();
  const [outcome, setOutcome] = useState<ReactNode>();
  const revoke = async (form: FormData) => {
    setOutcome(undefined);
    const pasted = formText(form, 'token');
    const jwt = jwtIn(pasted);
    if (jwt) {
      const { jti, principal } = await api.admin.revokeJwt(jwt);
      return setOutcome(
        <Notice tone="good">
          The token <Name>{jti}</Name> of <Name>{principal}</Name> is revoked.
        </Notice>,
      );
    }
    const jti = jtiIn(pasted);
    await api.admin.revokeTokens({ jti });
    setOutcome(
      <Notice tone="info">
        A token whose jti is <Name>{jti}</Name> is refused from now on. Tokens are not stored, so only a whole one can
        be checked for typos.
      </Notice>,
    );
  };

  return (
    <>
      <div className="card">
        <Action
          title="Revoke one token"
          help="Ends a single token, and the read tokens made with it. Its owner’s others go on working."
        >
          <AskButton
            caption="Revoke a token"
            danger
            dialog={(close) => (
              <Confirm title="Revoke a token?" verb="Revoke" danger action={revoke} onClose={close}>
                <p>It stops working within a second, on open streams too.</p>
                <TextField label="The token, or its jti claim" name="token" required />
              </Confirm>
            )}
          />
        </Action>
      </div>
      {outcome}
    </>
  );
}
