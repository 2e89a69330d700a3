import { useMutation, useQuery } from '@tanstack/react-query';
import { generateId } from 'ai';
import { useState } from 'react';
import { Redirect, Route, Switch } from 'wouter';
import type { Session, User } from '../server/users';
import { api } from './api';
import { Problem } from './controls';
import { Conversation } from './conversation';
import { Sidebar } from './sidebar';

export function App() {
  const { data: session, error } = useQuery({ queryKey: ['session'], queryFn: () => api<Session>('GET', '/session') });
  const [showsSidebar, setShowsSidebar] = useState(false);
  if (!session) return <Problem error={error} />;
  if (!session.user) return <SignIn users={session.users} />;

  return (
    <div className="app" data-sidebar={showsSidebar} key={session.user.id}>
      <Sidebar user={session.user} onLeave={() => setShowsSidebar(false)} />
      <Switch>
        <Route path="/chats/:id">
          {({ id }) => <Conversation key={id} id={id} model={session.model} onMenu={() => setShowsSidebar(true)} />}
        </Route>
        <Route component={NewChat} />
      </Switch>
    </div>
  );
}

/** A chat has its address from the start, and is stored with its first message. */
function NewChat() {
  const [id] = useState(generateId);
  return <Redirect to={`/chats/${id}`} replace />;
}

function SignIn({ users }: { users: User[] }) {
  const signIn = useMutation({
    mutationFn: (user: User) => api('PUT', `/session/${user.id}`),
    onSuccess: () => location.reload(),
  });
  return (
    <main className="centered">
      <h1>Who is chatting?</h1>
      <p className="muted">These demo users have no passwords. Neither can see the other’s chats.</p>
      <div className="row">
        {users.map((user) => (
          <button key={user.id} className="primary" onClick={() => signIn.mutate(user)}>
            Continue as {user.name}
          </button>
        ))}
      </div>
      <Problem error={signIn.error} />
    </main>
  );
}
