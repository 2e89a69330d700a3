import { Compass } from 'lucide-react';
import { useSyncExternalStore } from 'react';
import { Link, Route, Router, Switch } from 'wouter';
import { AuditPage } from '../audit/audit-page';
import { OverviewPage } from '../overview/overview-page';
import { PeoplePage } from '../people/people-page';
import { PolicyPage } from '../policy/policy-page';
import { SearchPage } from '../search/search-page';
import { SessionPage } from '../session/session-page';
import { SessionsPage } from '../sessions/sessions-page';
import { Page } from '../ui/layout';
import { Empty } from '../ui/states';
import { ApiProvider } from './api';
import { Door } from './door';
import { Frame } from './frame';
import { SignIn } from './sign-in';
import { getCredentials, onCredentials } from './token';

export function App() {
  const { token, signedOut } = useSyncExternalStore(onCredentials, getCredentials);
  if (!token) return <SignIn signedOut={signedOut} />;
  return (
    <ApiProvider key={token} token={token}>
      <Door token={token}>
        <Router base={import.meta.env.BASE_URL.slice(0, -1)}>
          <Frame token={token}>
            <Switch>
              <Route path="/" component={OverviewPage} />
              <Route path="/sessions" component={SessionsPage} />
              <Route path="/session" component={SessionPage} />
              <Route path="/search" component={SearchPage} />
              <Route path="/policy" component={PolicyPage} />
              <Route path="/people" component={PeoplePage} />
              <Route path="/audit" component={AuditPage} />
              <Route>
                <Page title="Not found">
                  <div className="card">
                    <Empty icon={Compass} title="There is no such page">
                      Check the address, or go to the <Link href="/">overview</Link>.
                    </Empty>
                  </div>
                </Page>
              </Route>
            </Switch>
          </Frame>
        </Router>
      </Door>
    </ApiProvider>
  );
}
