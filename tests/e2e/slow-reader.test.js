import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startNginx, waitFor } from '../support/index.js';
import { manyTicks, startPrices } from './serving.js';

/** Publishes large changes, each seen by a healthy client, until `done`. */
async function floodUntil({ daemon, publish }, done, bytesEach = 1200) {
  const healthy = await daemon.stream('/prices/stream', { keep: false });
  let last = 0;
  const round = async () => {
    last += 1;
    await publish(...manyTicks(20, { last, status: String(last).padEnd(bytesEach, '.') }));
    await healthy.until(() => healthy.state?.S19?.last === last);
    return done();
  };
  await waitFor(round, 'the slow client to fall behind');
  return healthy;
}

for (const [route, reach] of [
  ['directly', (t, daemon) => daemon],
  ['behind nginx', startNginx],
]) {
  test(`a client that stops reading ${route} delays nobody, and catches up exactly`, async (t) => {
    const prices = await startPrices(t, {}, { unix: true });
    const { daemon, feed } = prices;
    const slow = await (await reach(t, daemon)).stream('/prices/stream');
    await slow.next();
    slow.pause();
    const dropped = () => daemon.metric('tickfan_frames_dropped_total');
    await floodUntil(prices, dropped);
    // This symbol's only change is in a frame that is dropped in its turn.
    await feed({ symbol: 'QUIET', last: 42 });
    const droppedBefore = await dropped();
    await floodUntil(prices, async () => (await dropped()) > droppedBefore + 3);
    assert.ok((await daemon.status()).slowest[0].queued_bytes < 100_000);

    slow.resume();
    await slow.untilState(await daemon.snapshot());
    assert.equal(slow.state.QUIET.last, 42);
    assert.ok(slow.frames.some(({ skipped }) => skipped > 0));
    await daemon.waitForMetric('tickfan_clients_blocked', {}, 0);
  });

  test(`a client that never reads ${route} is closed after stall_timeout`, async (t) => {
    const prices = await startPrices(t, { server: 'stall_timeout = 1s' }, { unix: true });
    const slow = await (await reach(t, prices.daemon)).stream('/prices/stream');
    slow.pause();
    const stalled = () => prices.daemon.metric('tickfan_disconnects_total', { reason: 'stalled' });
    const healthy = await floodUntil(prices, stalled);
    assert.equal(await stalled(), 1);
    assert.equal(healthy.ended, false);
    slow.resume();
    await slow.untilEnd();
  });
}

test('a client that stalls over TCP in the middle of a split frame catches up exactly', async (t) => {
  const prices = await startPrices(t);
  const slow = await prices.daemon.stream('/prices/stream');
  slow.pause();
  const isStuck = async () => (await prices.daemon.status()).slowest[0]?.blocked_ms > 300;
  await floodUntil(prices, isStuck, 20_000);
  slow.resume();
  await slow.untilState(await prices.daemon.snapshot());
});
