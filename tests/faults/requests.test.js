import assert from 'node:assert/strict';
import { test } from 'node:test';
import { defer, waitFor } from '../support/index.js';
import { openRaw, openWebSocket, startPrices } from '../e2e/serving.js';

const post = (length) => `POST /prices/poll HTTP/1.1\r\nHost: h\r\nContent-Length: ${length}\r\n\r\n`;

test('a request that dawdles gets a 408 however steadily it trickles', async (t) => {
  const { daemon } = await startPrices(t);
  const silent = openRaw(t, daemon);
  const idle = openRaw(t, daemon, post(0));
  const slow = [openRaw(t, daemon, 'GET /prices/stream HTTP/1.1\r\nX: '), openRaw(t, daemon, post(1000))];
  const trickle = setInterval(() => slow.forEach((socket) => socket.write('x')), 500);
  defer(t, () => clearInterval(trickle));
  for (const socket of slow) assert.match(await socket.untilEnd(), /^HTTP\/1.1 408 [^]*request_timeout/);
  assert.equal(await silent.untilEnd(), '');
  idle.write(post(0));
  await idle.until(/ 200 [^]* 200 /);
});

test('unfinished large requests are refused past 64 MB, and ordinary ones still served', async (t) => {
  const { daemon } = await startPrices(t);
  const sockets = Array.from({ length: 400 }, () => openRaw(t, daemon, post(250_000) + ' '.repeat(249_999)));
  const refused = () => sockets.filter(({ received }) => received.startsWith('HTTP/1.1 429 ')).length;
  await waitFor(() => refused() >= 400 - Math.ceil((64 << 20) / 250_000));
  const split = openRaw(t, daemon, post(2).replace('Host', 'Expect: 100-continue\r\nHost'));
  await split.until(/ 100 /);
  split.write('{}');
  await split.until(/ 200 /);
  for (const socket of sockets) socket.destroy();
  await waitFor(async () => (await daemon.post('/prices/poll', ' '.repeat(250_000))).status === 200);
});

test('unfinished WebSocket messages are refused past 64 MB too', async (t) => {
  const { daemon } = await startPrices(t);
  const sockets = await Promise.all(Array.from({ length: 300 }, () => openWebSocket(t, daemon, '/prices/stream')));
  for (const socket of sockets) socket.send(' '.repeat(250_000), { fin: false });
  await waitFor(() => sockets.filter(({ closeCode }) => closeCode === 1013).length >= 300 - Math.ceil((64 << 20) / 250_000));
  assert.ok(sockets.some(({ closeCode }) => closeCode === undefined));
});

test('a page that is not read is given up after 30 s', async (t) => {
  const { daemon } = await startPrices(t, {}, { unix: true });
  const started = performance.now();
  openRaw(t, daemon, 'GET /tickfan.js HTTP/1.1\r\nHost: h\r\n\r\n'.repeat(50)).pause();
  const open = () => daemon.metric('tickfan_connections', { listener: 'public' });
  await waitFor(async () => (await open()) === 1);
  await waitFor(async () => (await open()) === 0, 'the close', { timeout: 70_000 });
  assert.ok(performance.now() - started >= 29_900, 'closed early');
});

test('a WebSocket is closed after two pings without a pong, and kept if it answers', async (t) => {
  const { daemon } = await startPrices(t);
  const alive = await openWebSocket(t, daemon, '/prices/stream');
  const deaf = await openWebSocket(t, daemon, '/prices/stream', { autoPong: false });
  let pings = 0;
  deaf.on('ping', () => (pings += 1));
  await waitFor(() => deaf.closeCode, 'the close', { timeout: 120_000 });
  assert.deepEqual([pings, alive.closeCode], [2, undefined]);
  assert.equal(await daemon.metric('tickfan_disconnects_total', { reason: 'no_pong' }), 1);
});
