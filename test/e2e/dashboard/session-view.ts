import type { Page } from 'playwright-core';
import { eventually } from '../../support';
import { see } from './visit';

export const log = (page: Page) => page.getByRole('log');
export const timeline = (page: Page) => page.getByRole('region', { name: 'Timeline' });

/** The first row that is really in view, and how far down it is. Rows just outside are rendered too. */
export const topRow = (page: Page) =>
  log(page).evaluate((scroller) => {
    const { top } = scroller.getBoundingClientRect();
    const row = [...scroller.querySelectorAll('article')].find((turn) => turn.getBoundingClientRect().top >= top);
    return { text: row.querySelector('.text').textContent, y: Math.round(row.getBoundingClientRect().top - top) };
  });

export const inView = (page: Page, text: string) =>
  eventually(async () => {
    const [frame, box] = await Promise.all([
      log(page).boundingBox(),
      log(page).getByText(text, { exact: true }).boundingBox(),
    ]);
    return box !== null && box.y >= frame.y && box.y + box.height <= frame.y + frame.height;
  });

export const live = (page: Page) => see(page, /^\s*Live$/);

export const setHidden = (page: Page, hidden: boolean) =>
  page.evaluate((value) => {
    Object.defineProperty(document, 'hidden', { value, configurable: true });
    document.dispatchEvent(new Event('visibilitychange'));
  }, hidden);
