import assert from 'node:assert/strict';
import { once } from 'node:events';
import test from 'node:test';
import EventSource from 'eventsource';
import { defer, waitFor } from '../support/index.js';
import { as, startBrokerage } from './private/brokerage.js';

/** The reader, and its first event: 'hello', 'waiting' or the reason of a bye. */
async function knock(daemon, options, path = '/prices/stream') {
  const reader = await daemon.stream(path, options);
  const { event, data } = await reader.until(() => reader.events[0]);
  assert.equal(reader.status, 200);
  return Object.assign(reader, { outcome: data.reason ?? event, position: data.position });
}

test('a plain EventSource waits its turn and loses no event meanwhile', async (t) => {
  const { daemon, publish } = await startBrokerage(t, { server: 'max_clients = 1' });
  const holder = await knock(daemon, {}, '/news/stream');
  await publish('news', { n: 1 });
  const source = new EventSource(`${daemon.url}/news/stream?cursor=${holder.events[0].id}`);
  defer(t, () => source.close());
  const received = [];
  source.onmessage = ({ data }) => received.push(...JSON.parse(data).events.map((event) => event.data.n));
  assert.equal(JSON.parse((await once(source, 'waiting'))[0].data).position, 1);

  const second = await knock(daemon);
  assert.equal(second.position, 2);
  await second.untilEnd();
  await daemon.waitForMetric('tickfan_waiting_clients', {}, (count) => count > 0);
  assert.equal((await daemon.get(`/prices/poll?cursor=${second.lastId}`)).json.events[0].event, 'message');
  await publish('news', { n: 2 });
  holder.close();
  await daemon.waitForMetric('tickfan_clients', {}, (count) => count === 0 || received.length > 0);
  assert.equal((await knock(daemon, { resume: second })).outcome, 'waiting');
  await waitFor(() => received.length >= 2);
  assert.deepEqual(received, [1, 2]);
});

test('limits per user and address, and the rollout, follow a reload', async (t) => {
  const limits = 'max_per_user = 1\nmax_per_address = 2';
  const { daemon, config } = await startBrokerage(t, { server: limits });
  const from = (address) => ({ headers: { 'X-Forwarded-For': address } });
  const alice = await knock(daemon, await as('alice'));
  assert.equal((await knock(daemon, await as('alice'))).outcome, 'too_many_streams');
  assert.equal((await knock(daemon, await as('bob'))).outcome, 'hello');
  assert.equal((await knock(daemon, from('192.0.2.1'))).outcome, 'too_many_streams');
  assert.equal(await daemon.metric('tickfan_turned_away_total', { reason: 'address_limit' }), 1);
  alice.close();
  await waitFor(async () => (await knock(daemon, await as('alice'))).outcome === 'hello');

  daemon.reload(config(`${limits}\ntrusted_proxies = 127.0.0.1`).replace('[stream depth]', '$&\nrollout = 0%'));
  await waitFor(async () => (await knock(daemon, from('192.0.2.1'))).outcome === 'hello');
  const carol = { ...(await as('carol')), ...from('192.0.2.2') };
  assert.equal((await knock(daemon, carol, '/depth/stream')).outcome, 'use_polling');
  assert.equal((await daemon.get('/depth/poll', carol)).json.events[0].event, 'message');
  assert.equal((await knock(daemon, carol)).outcome, 'hello');
});
