// The share of Chromium's main thread that the map page takes with the whole fleet in view.
import { setTimeout as sleep } from 'node:timers/promises';
import { launchChromium, shownCount } from '../tests/web/browser.js';
import { waitFor } from '../tests/support/wait.js';

/** Loading the page and its first snapshot is not what is measured. */
const SETTLE_MS = 2000;

export async function measureMapPage({ url, seconds }) {
  const browser = await launchChromium();
  try {
    const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
    const errors = [];
    page.on('pageerror', (error) => errors.push(error));
    await page.goto(`${url}/map`);
    await waitFor(() => shownCount(page, 'in view'), 'the fleet to be drawn as points');
    await sleep(SETTLE_MS);

    const session = await page.context().newCDPSession(page);
    await session.send('Performance.enable');
    const read = async () => {
      const { metrics } = await session.send('Performance.getMetrics');
      return Object.fromEntries(metrics.map(({ name, value }) => [name, value]));
    };
    const before = await read();
    await sleep(seconds * 1000);
    const after = await read();

    if (errors.length) throw errors[0];
    const state = await page.getAttribute('body', 'data-state');
    if (state !== 'live') throw new Error(`the map page was ${state}`);
    // TaskDuration is all that the thread does: scripts, style, layout and painting.
    const share = (after.TaskDuration - before.TaskDuration) / (after.Timestamp - before.Timestamp);
    return { mainThreadPercent: 100 * share, vehicles: await shownCount(page, 'in view') };
  } finally {
    await browser.close();
  }
}
