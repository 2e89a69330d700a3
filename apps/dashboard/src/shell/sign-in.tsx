import { useActionState } from 'react';
import { formText } from '../ui/confirm';
import { TextField } from '../ui/controls';
import { Notice } from '../ui/states';
import { Brand } from './brand';
import { jwtIn } from './pasted';
import { signIn, type SignOut } from './token';

/** Returns what is wrong with the text, if anything. */
function signInWith(_: string | null, form: FormData): string | null {
  try {
    const token = jwtIn(formText(form, 'token'));
    if (!token) return 'There is no token in that. One begins with “eyJ”, and has two dots.';
    signIn(token);
    return null;
  } catch (error) {
    return (error as Error).message;
  }
}

export function SignIn({ signedOut }: { signedOut: SignOut | null }) {
  const [fault, submit] = useActionState(signInWith, null);
  return (
    <main className="sign-in">
      <title>Sign in · sessionlog</title>
      <form className="card stack" action={submit}>
        <Brand />
        <h1>Sign in</h1>
        <p className="muted">
          Open the link that <code>sessionlog up</code> printed, or paste a token that has the <code>admin</code> scope.
        </p>
        {fault ? (
          <Notice tone="danger">{fault}</Notice>
        ) : (
          signedOut && <Notice tone={signedOut.refused ? 'danger' : 'plain'}>{signedOut.reason}</Notice>
        )}
        <TextField label="Token" name="token" type="password" required autoFocus />
        <button className="button solid">Sign in</button>
        <pre className="text muted">{'sessionlog token --tenant local \\\n  --principal me --scope admin'}</pre>
      </form>
    </main>
  );
}
