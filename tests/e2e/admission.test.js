import assert from 'node:assert/strict';
import { test } from 'node:test';
import EventSource from 'eventsource';
import { defer, startNginx, startRedis, waitFor } from '../support/index.js';
import { signToken } from '../support/tokens.js';
import { openWebSocket, startPrices } from './serving.js';

/** Opens a stream, and resolves to it with the name and data of its first event. */
async function knock(endpoint, options) {
  const stream = await endpoint.stream('/prices/stream', options);
  assert.equal(stream.status, 200);
  return Object.assign(stream, { first: await stream.until(() => stream.events[0]) });
}

test('past max_clients, newcomers wait in order without holding a socket', async (t) => {
  const { daemon, feed } = await startPrices(t, { server: 'max_clients = 1' });
  await feed({ symbol: 'A', last: 1 });
  const seated = await knock(daemon);
  const [early, late] = [await knock(daemon), await knock(daemon)];
  assert.deepEqual([early, late].map(({ first }) => [first.event, first.data.position]), [['waiting', 1], ['waiting', 2]]);
  assert.equal(early.first.retry, early.first.data.retry_ms);
  await daemon.waitForMetric('tickfan_connections', { listener: 'public' }, 1);
  assert.equal((await daemon.get('/prices/poll')).json.events[0].event, 'message');
  assert.equal((await (await openWebSocket(t, daemon, '/prices/stream')).next('waiting')).position, 3);

  seated.close();
  await daemon.waitForMetric('tickfan_clients', {}, 0);
  assert.equal((await knock(daemon, { resume: late })).first.event, 'waiting');
  assert.equal((await knock(daemon, { resume: early })).first.event, 'hello');
});

test('a plain EventSource keeps its place and its cursor through the waiting room', async (t) => {
  const { daemon, feed } = await startPrices(t, { server: 'max_clients = 1' });
  await feed({ symbol: 'A', last: 1 });
  const { cursor } = (await daemon.get('/prices/snapshot')).json;
  const seated = await knock(daemon);
  const source = new EventSource(`${daemon.url}/prices/stream?cursor=${cursor}`);
  defer(t, () => source.close());
  const seen = {};
  for (const name of ['waiting', 'message']) source.addEventListener(name, ({ data }) => (seen[name] ??= JSON.parse(data)));
  await waitFor(() => seen.waiting);
  await feed({ symbol: 'B', last: 2 });
  seated.close();
  const { snapshot, data } = await waitFor(() => seen.message);
  assert.deepEqual([snapshot, data], [undefined, { B: { last: 2 } }]);
});

test('max_per_user counts streams by subject, and frees a place when one ends', async (t) => {
  const { daemon } = await startPrices(t, { server: 'max_per_user = 1' });
  const [one, other] = [{ token: await signToken({ sub: 'one' }) }, { token: await signToken({ sub: 'other' }) }];
  const held = await knock(daemon, one);
  assert.notEqual((await knock(daemon, one)).first.event, 'hello');
  assert.equal((await knock(daemon, other)).first.event, 'hello');
  held.close();
  await waitFor(async () => (await knock(daemon, one)).first.event === 'hello');
});

test('max_per_address believes X-Forwarded-For from a trusted proxy only', async (t) => {
  const admits = async (endpoint, address) =>
    (await knock(endpoint, { headers: { 'X-Forwarded-For': address } })).first.event === 'hello';
  const admitsEach = async (endpoint, addresses) => {
    const answers = [];
    for (const address of addresses) answers.push(await admits(endpoint, address));
    return answers;
  };
  const start = async (proxies, options) =>
    (await startPrices(t, { server: `max_per_address = 1\ntrusted_proxies = ${proxies}` }, options)).daemon;

  assert.deepEqual(await admitsEach(await start('192.0.2.0/24'), ['192.0.2.1', '192.0.2.2']), [true, false]);
  const forwarded = ['192.0.2.1', '192.0.2.2', '192.0.2.3, 192.0.2.1', '2001:db8::1', '2001:db8::2'];
  assert.deepEqual(await admitsEach(await start('127.0.0.1'), forwarded), [true, true, false, true, false]);
  const nginx = await startNginx(t, await start('unix', { unix: true }));
  assert.deepEqual(await admitsEach(nginx, ['192.0.2.1', '192.0.2.2']), [true, false]);
});

test('a rollout tells the other users to poll, and raising it takes streaming from nobody', async (t) => {
  const { daemon, config } = await startPrices(t, { stream: 'rollout = 30%' });
  const tokens = await Promise.all(Array.from({ length: 60 }, (_, i) => signToken({ sub: `user${i}` })));
  const streamers = async () => {
    const streams = await Promise.all(tokens.map((token) => knock(daemon, { token })));
    daemon.closeStreams();
    assert.ok(streams.every(({ first }) => first.event === 'hello' || first.data.reason === 'use_polling'));
    return tokens.filter((_, i) => streams[i].first.event === 'hello');
  };
  const few = await streamers();
  daemon.reload(config({ stream: 'rollout = 70%' }));
  await daemon.waitForLog(/reloaded/);
  const more = await streamers();
  assert.ok(few.length > 0 && few.length < more.length && more.length < tokens.length);
  assert.ok(few.every((token) => more.includes(token)));
});

test('a WebSocket cannot add a stream that is outside the rollout, and keeps those it has', async (t) => {
  const more = `[stream depth]\nrollout = 0%\n[source depth]\nstream = depth\nredis = ${(await startRedis(t)).url}\nchannels = depth`;
  const { daemon, config } = await startPrices(t, { more });
  const socket = await openWebSocket(t, daemon, '/stream?streams=prices');
  await socket.next('hello');
  socket.send(JSON.stringify({ view: { streams: ['prices', 'depth'] } }));
  assert.equal((await socket.next('error')).error, 'use_polling');

  daemon.reload(config({ more, stream: 'rollout = 0%' }));
  await daemon.waitForLog(/reloaded/);
  socket.send(JSON.stringify({ view: { streams: ['prices'], symbols: ['A'] } }));
  assert.deepEqual((await socket.next('hello')).unknown, ['A']);
});
