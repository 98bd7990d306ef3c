import assert from 'node:assert/strict';
import test from 'node:test';
import { polled, startBrokerage } from './private/brokerage.js';

test('a waiter is counted, and may poll from the cursor in its ticket', async (t) => {
  const { daemon, publish } = await startBrokerage(t, { server: 'max_clients = 1' });
  const holder = await daemon.stream('/news/stream');
  await holder.next('hello');
  const waiter = await daemon.stream('/news/stream', { resume: holder });
  await waiter.next('waiting');
  assert.equal(await daemon.metric('tickfan_turned_away_total', { reason: 'waiting' }), 1);
  await publish('news', { n: 1 });
  await holder.next();
  const [{ events }] = polled(await daemon.get(`/news/poll?cursor=${waiter.lastId}`));
  assert.deepEqual(events, holder.log);
});
