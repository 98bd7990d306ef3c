// The limits of docs/limits.md that are the browser client's.
import test from 'node:test';
import { waitFor, waitForEqual } from '../support/index.js';
import { openFeed } from './feeds.js';
import { startScripted } from './scripted.js';

test('the newest 20,000 event ids are remembered, and no more', async (t) => {
  const server = await startScripted(t);
  const feed = openFeed(t, server, { streams: { orders: {} }, transports: ['sse'] });
  const call = (await server.next()).hello();
  const send = (ids) => call.frame({ stream: 'orders', events: ids.map((id) => ({ id: `${id}`, data: {} })) });
  send(Array.from({ length: 20_001 }, (_, index) => index));
  await waitFor(() => feed.seen.events.length === 20_001);
  send([1, 0, 'last']);
  await waitForEqual(() => feed.seen.events.slice(20_001).map(({ id }) => id), ['0', 'last']);
});
