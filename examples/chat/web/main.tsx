import { QueryClientProvider } from '@tanstack/react-query';
import { StrictMode } from 'react';
import { createRoot } from 'react-dom/client';
import { Route, Switch } from 'wouter';
import { config } from 'zod';
import { queries } from './api';
import { App } from './app';
import { SharedChat } from './shared-chat';
import './styles.css';

// The AI SDK checks chunks with zod, which would otherwise try `eval`, against the page's security policy.
config({ jitless: true });

createRoot(document.getElementById('root') as HTMLElement).render(
  <StrictMode>
    <QueryClientProvider client={queries}>
      <Switch>
        <Route path="/shared/:id">{({ id }) => <SharedChat id={id} />}</Route>
        <Route component={App} />
      </Switch>
    </QueryClientProvider>
  </StrictMode>,
);
