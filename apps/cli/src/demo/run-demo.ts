import { printProgress, printResult, type GlobalOptions } from '../output';
import { honestHistory } from './honest-history';
import { Narrator } from './narrator';
import { resets } from './resets';
import { scopedResume } from './scoped-resume';
import { openStage } from './stage';
import { writerFence } from './writer-fence';

export async function runDemo(options: GlobalOptions): Promise<void> {
  const stage = await openStage(options.dataDir);
  const narrator = new Narrator();
  printProgress(`The demo runs in a new tenant, ${stage.tenant}. No other tenant's sessions or policy are touched.`);

  // History comes first: it shortens the tenant's retention window, which would take the other scenes' events too.
  for (const scene of [honestHistory, scopedResume, resets, writerFence]) await scene(stage, narrator);

  const { tenant, dashboardUrl } = stage;
  printProgress('\nSee these sessions in the dashboard. The link signs you in to the demo tenant for a day:\n');
  printResult(options, { tenant, dashboard_url: dashboardUrl, guarantees: narrator.guarantees }, dashboardUrl);
}
