// Crowds of bad or greedy clients. A good one must be served throughout, in bounded memory.
// These run the optimised binary, since sanitizers hold on to what is freed.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import test from 'node:test';
import {
  defer, Market, marketConfig, releaseBinary, startRedis, startTickfan, waitFor,
} from '../support/index.js';

const MB = 1 << 20;
const request = (path) => `GET ${path} HTTP/1.1\r\nHost: localhost\r\n\r\n`;

async function serve(t, { symbols, server, ...options }) {
  const market = new Market(symbols);
  const redis = await startRedis(t);
  const daemon = await startTickfan(t, marketConfig(redis, server), { binary: releaseBinary, ...options });
  await market.publish(redis);
  await daemon.waitForMetric('tickfan_keys', {}, market.symbols.length);
  const good = await daemon.stream('/prices/stream?symbols=S0,S1');

  /** Changes every price, `rounds` times, and has the good client see each round. */
  async function trade(rounds) {
    for (let round = 0; round < rounds; round++) {
      await market.publish(redis);
      await good.untilState(market.only(['S0', 'S1']), { timeout: 10_000 });
    }
  }
  return { market, redis, daemon, good, trade };
}

/** Sockets that send `text` and read nothing. */
async function openCrowd(t, daemon, count, text) {
  const sockets = [];
  const close = () => sockets.forEach((socket) => socket.destroy());
  defer(t, close);
  while (sockets.length < count) {
    const socket = daemon.connect().pause();
    sockets.push(socket);
    await once(socket, 'connect');
    socket.write(text);
  }
  return { sockets, close };
}

test('with descriptors exhausted, old clients, the admin port and the broker are still served', async (t) => {
  const { daemon, redis, good, trade } = await serve(t, { wrapper: ['prlimit', '--nofile=256:256'] });
  const crowds = [
    await openCrowd(t, daemon, 400, request('/prices/stream')),
    await openCrowd(t, daemon, 400, 'GET /prices/str'),
  ];
  // A loop that spins on accept never sleeps. Its share of the CPU would depend on other load.
  const sleeps = () => Number(/^voluntary_ctxt_switches:\s*(\d+)/m.exec(readFileSync(`/proc/${daemon.pid}/status`, 'utf8'))[1]);
  const before = sleeps();
  await waitFor(() => sleeps() > before + 100, 'the loop to sleep between its ticks');
  assert.ok((await daemon.metric('tickfan_connections_evicted_total')) < 300, 'it slept only once the queue was gone');
  await trade(10);
  assert.equal((await daemon.admin.get('/metrics')).status, 200);
  await redis.restart();
  await good.until(() => good.named('feed').at(-1)?.state === 'live');
  await trade(10);

  for (const crowd of crowds) crowd.close();
  await daemon.waitForMetric('tickfan_clients', {}, 1);
  assert.equal((await daemon.get('/prices/snapshot')).status, 200);
});

test('3,000 clients that never read are closed, and cost bounded memory meanwhile', async (t) => {
  const { daemon, trade } = await serve(t, { symbols: 500, server: 'stall_timeout = 8s', unix: true });
  const before = daemon.usage();
  await openCrowd(t, daemon, 3000, request('/prices/stream'));
  await waitFor(async () => {
    await trade(5);
    return (await daemon.metric('tickfan_disconnects_total')) >= 3000;
  }, 'the crowd to be closed', { timeout: 90_000 });
  assert.equal(await daemon.metric('tickfan_clients'), 1);
  // Each holds at most `ring` frames of 18 KB; all that they were due is over 4 GB.
  assert.ok(daemon.usage().peakBytes - before.peakBytes < 300 * MB, `peak ${daemon.usage().peakBytes}`);
  await waitFor(() => daemon.usage().descriptors <= before.descriptors + 2);
});

test('3,000 requests that never end are closed', async (t) => {
  const { daemon, trade } = await serve(t, {});
  const before = daemon.usage();
  await openCrowd(t, daemon, 3000, `GET /prices/stream HTTP/1.1\r\nX-Slow: ${'a'.repeat(2000)}`);
  await waitFor(() => daemon.usage().descriptors > 1000);
  await waitFor(async () => {
    await trade(1);
    return daemon.usage().descriptors <= before.descriptors + 2;
  }, 'the crowd to be closed', { timeout: 90_000 });
  assert.ok(daemon.usage().peakBytes - before.peakBytes < 50 * MB, `peak ${daemon.usage().peakBytes}`);
});

test('a storm of whole-table snapshots takes far less memory than a copy each', async (t) => {
  const { daemon, market, trade } = await serve(t, { symbols: 30_000, unix: true });
  await trade(1);
  const before = daemon.usage();
  const copyBytes = JSON.stringify(market.expected).length;
  await openCrowd(t, daemon, 200, request('/prices/stream'));
  await openCrowd(t, daemon, 200, request('/prices/snapshot'));
  await openCrowd(t, daemon, 200, request('/prices/poll'));
  const readers = await Promise.all(Array.from({ length: 10 }, () => daemon.stream('/prices/stream', { keep: false })));
  await trade(2);
  for (const reader of readers) await reader.untilState(market.expected, { timeout: 90_000 });
  const growth = daemon.usage().peakBytes - before.peakBytes;
  assert.ok(growth < 100 * copyBytes, `600 snapshots of ${copyBytes} bytes took ${growth}`);
});
