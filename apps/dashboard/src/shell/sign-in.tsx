import { formText } from '../ui/confirm';
import { TextField } from '../ui/controls';
import { Notice } from '../ui/states';
import { Brand } from './brand';
import { signIn } from './token';

export function SignIn({ refusal }: { refusal?: string }) {
  return (
    <main className="sign-in">
      <title>Sign in · sessionlog</title>
      <form className="card stack" action={(form) => signIn(formText(form, 'token').trim())}>
        <Brand />
        <h1>Sign in</h1>
        <p className="muted">
          Open the link that <code>sessionlog up</code> printed, or paste a token that has the <code>admin</code> scope.
        </p>
        {refusal && <Notice tone="danger">{refusal}</Notice>}
        <TextField
          label="Token"
          name="token"
          type="password"
          required
          autoFocus
          pattern="\s*[\w.\-]+\s*"
          title="A JWT, without “Bearer”"
        />
        <button className="button solid">Sign in</button>
        <pre className="text muted">{'sessionlog token --tenant local \\\n  --principal me --scope admin'}</pre>
      </form>
    </main>
  );
}
