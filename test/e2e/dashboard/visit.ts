import { SessionlogClient } from '#client';
import { readFile } from 'node:fs/promises';
import type { Browser, BrowserContext, BrowserContextOptions, Locator, Page } from 'playwright-core';
import { newTenant, sharedStack } from '../../support';
import { launchBrowser } from '../../support/browser';

export const say = (role: string, content: unknown) => ({ type: 'message', role, data: { content } });

export const sessionPath = (principal: string, ref: string, more = {}) =>
  `/session?${new URLSearchParams({ principal, ref, ...more })}`;

export async function tenant() {
  const stack = sharedStack();
  const name = newTenant();
  const token = (principal: string, scope?: string) => stack.token({ tenant: name, principal, scope });
  const as = async (principal: string, scope?: string) =>
    new SessionlogClient({ url: stack.url, token: await token(principal, scope) });
  const adminToken = await token('operator', 'admin');
  const link = (path = '/') => `${stack.url}/admin${path}#token=${adminToken}`;
  return { name, token, as, adminToken, link, admin: await as('operator', 'admin'), agent: await as('agent') };
}

/** Gives each test a browser profile of its own, and fails it on a script error or a breach of the CSP. */
export function useBrowser(): (url: string, options?: BrowserContextOptions) => Promise<Page> {
  let browser: Browser;
  const contexts: BrowserContext[] = [];
  const faults: string[] = [];
  beforeAll(async () => {
    browser = await launchBrowser();
  });
  afterAll(() => browser?.close());
  afterEach(async () => {
    await Promise.all(contexts.splice(0).map((context) => context.close()));
    expect(faults.splice(0)).toEqual([]);
  });

  return async (url, options) => {
    const context = await browser.newContext({
      viewport: { width: 1360, height: 860 },
      reducedMotion: 'reduce',
      ...options,
    });
    contexts.push(context);
    context.on('weberror', (fault) => faults.push(fault.error().message));
    context.on(
      'console',
      (message) => message.text().includes('Content Security Policy') && faults.push(message.text()),
    );
    const page = await context.newPage();
    await page.goto(url);
    return page;
  };
}

export const button = (scope: Page | Locator, name: string) => scope.getByRole('button', { name, exact: true });
export const see = (scope: Page | Locator, text: string | RegExp) => scope.getByText(text).first().waitFor();
export const figure = (scope: Page | Locator, label: string) =>
  scope.locator(`.figures dt:text-is("${label}") + dd`).innerText();
export const column = (page: Page, index: number) => page.locator(`tbody td:nth-child(${index})`).allInnerTexts();

/** Presses a button, fills in the dialog that it opens, and goes ahead. */
export async function confirm(page: Page, opener: string, verb: string, fields: Record<string, string> = {}) {
  await button(page, opener).click();
  const dialog = page.getByRole('dialog');
  for (const [label, value] of Object.entries(fields)) await dialog.getByLabel(label).fill(value);
  await button(dialog, verb).click();
  await dialog.waitFor({ state: 'detached' });
}

export async function exportedLines(page: Page): Promise<string[]> {
  const [download] = await Promise.all([page.waitForEvent('download'), confirm(page, 'Export', 'Download')]);
  return (await readFile(await download.path(), 'utf8')).split('\n').slice(0, -1);
}
