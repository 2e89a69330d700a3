import { useMutation } from '@tanstack/react-query';
import { Download, LogOut, UserX } from 'lucide-react';
import { useState } from 'react';
import type { User } from '../server/users';
import { api, refreshSidebar } from './api';
import { Confirm, IconButton, Problem } from './controls';

async function signOut() {
  await api('DELETE', '/session');
  location.assign('/');
}

async function deleteAccount() {
  await api('DELETE', '/account').finally(refreshSidebar);
  await signOut();
}

export function Account({ user }: { user: User }) {
  const [isDeleting, setIsDeleting] = useState(false);
  const leave = useMutation({ mutationFn: signOut });
  return (
    <footer>
      <Problem error={leave.error} />
      <div className="row tight">
        <strong className="grow">{user.name}</strong>
        <a
          className="button icon"
          href="/api/account/export"
          download
          aria-label="Export my data"
          title="Export my data"
        >
          <Download size={17} aria-hidden />
        </a>
        <IconButton icon={UserX} label="Delete my account" onClick={() => setIsDeleting(true)} />
        <IconButton icon={LogOut} label="Sign out" onClick={() => leave.mutate()} />
      </div>
      {isDeleting && (
        <Confirm
          title="Delete your account?"
          verb="Delete"
          isDestructive
          action={deleteAccount}
          onClose={() => setIsDeleting(false)}
        >
          <p>All your chats, files and share links are erased for good.</p>
        </Confirm>
      )}
    </footer>
  );
}
