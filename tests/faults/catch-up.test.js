// What a source reads while it is behind is never shown, however its catch-up is disturbed.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { realKafka, sleep, startProxy, startRedis, startTickfan, waitFor } from '../support/index.js';
import { config, proxiedBrokers, range, tick, untilSource } from '../e2e/sources.js';

const BACKLOG = 30_000;
// Longer than a standstill must be, and than a last catch-up may take.
const LONG_MS = 2500;

/** A feed of one price, which rises with each message. `rise` resolves to the price that it left. */
async function startFeed(t, startBroker) {
  const { send, source, ...broker } = await startBroker(t);
  let last = 0;
  const rise = async (count) => (await send(range(count).map(() => ({ value: tick('A', { last: ++last }) }))), last);
  return { ...broker, rise, text: `[server]\ninterval = 10ms\n${config(source)}` };
}

const pricesOf = (reader) => reader.frames.map(({ data }) => data.A?.last).filter(Boolean);

async function firstPrice(daemon) {
  const served = async () => (await daemon.get('/s/snapshot')).json.data;
  return (await waitFor(served, 'a snapshot', { timeout: 60_000 })).A?.last;
}

/** The feed's one message has been read, and waits for a second source until `finishOther`. */
async function startBesideSlowSource(t, text) {
  const proxy = await startProxy(t, await startRedis(t));
  proxy.freeze();
  const other = `[source other]\nstream = s\nredis = redis://${proxy.listen}\nredis_streams = none`;
  const daemon = await startTickfan(t, `${text}\n${other}`, { wait: 'alive' });
  await daemon.waitForMetric('tickfan_ingest_messages_total', { source: 'feed' }, 1);
  const finishOther = () => (proxy.restore(), daemon.waitForMetric('tickfan_source_up', { source: 'other' }, 1));
  return { daemon, finishOther };
}

for (const [name, startBroker] of Object.entries(proxiedBrokers)) {
  describe(name, () => {
    test('a second stop, in the catch-up after the first', async (t) => {
      const { rise, text } = await startFeed(t, startBroker);
      const expected = [await rise(1)];
      const daemon = await startTickfan(t, text);
      const reader = await daemon.stream('/s/stream');
      await reader.untilState({ A: { last: 1 } });
      for (const round of [1, 2]) {
        daemon.signal('SIGSTOP');
        // The request that is under way is answered with this one, as the last that there is.
        expected.push(await rise(1));
        await sleep(LONG_MS);
        expected.push(await rise(BACKLOG));
        daemon.signal('SIGCONT');
        const read = () => daemon.metric('tickfan_ingest_messages_total', { source: 'feed' });
        if (round === 1) await waitFor(async () => (await read()) > BACKLOG / 3);
      }
      await reader.untilState({ A: { last: expected.at(-1) } });
      const allowed = [expected[0], expected[2], expected[4]];
      assert.deepEqual(pricesOf(reader).filter((price) => !allowed.includes(price)), []);
      await untilSource(daemon, 'live');
    });

    test('a first replay that is slow is followed by what came meanwhile', async (t) => {
      const { proxy, rise, text } = await startFeed(t, startBroker);
      await rise(1);
      const { daemon, finishOther } = await startBesideSlowSource(t, text);
      await sleep(LONG_MS);
      proxy.freeze();
      const last = await rise(1000);
      await finishOther();
      assert.equal((await daemon.admin.get('/readyz')).status, 503);
      proxy.restore();
      assert.equal(await firstPrice(daemon), last);
    });

    test('a broker that is lost while its replay waits for another source leaves no empty table', async (t) => {
      const { proxy, rise, text } = await startFeed(t, startBroker);
      await rise(1);
      const { daemon, finishOther } = await startBesideSlowSource(t, text);
      proxy.stop();
      await daemon.waitForMetric('tickfan_source_lag', { source: 'feed' }, -1);
      await finishOther();
      const { status, json } = await daemon.get('/s/snapshot');
      if (status !== 503) assert.deepEqual(json.data, { A: { last: 1 } });
      await proxy.start();
      assert.equal(await firstPrice(daemon), 1);
    });

    test('a stop in the first replay', async (t) => {
      const { rise, text } = await startFeed(t, startBroker);
      await rise(BACKLOG);
      const daemon = await startTickfan(t, text, { wait: 'alive' });
      await daemon.waitForMetric('tickfan_ingest_messages_total', { source: 'feed' }, (count) => count > 0);
      daemon.signal('SIGSTOP');
      const [last] = await Promise.all([rise(BACKLOG), sleep(LONG_MS)]);
      daemon.signal('SIGCONT');
      // A quick replay may have ended before the stop.
      const reader = await waitFor(async () => (await firstPrice(daemon)) && daemon.stream('/s/stream'));
      await reader.untilState({ A: { last } });
      assert.deepEqual(pricesOf(reader).filter((price) => price !== BACKLOG), [last]);
    });
  });
}

test('Kafka does not tell its ends at first, after a stop', { skip: realKafka && 'needs the mock cluster' }, async (t) => {
  const [LIST_OFFSETS, UNKNOWN_SERVER_ERROR] = [2, -1];
  const { kafka, rise, text } = await startFeed(t, proxiedBrokers.Kafka);
  await rise(1);
  const daemon = await startTickfan(t, text);
  const reader = await daemon.stream('/s/stream');
  await reader.untilState({ A: { last: 1 } });
  daemon.signal('SIGSTOP');
  const [last] = await Promise.all([rise(BACKLOG), sleep(LONG_MS)]);
  await kafka.failRequests(LIST_OFFSETS, [UNKNOWN_SERVER_ERROR]);
  daemon.signal('SIGCONT');
  await reader.untilState({ A: { last } });
  assert.deepEqual(pricesOf(reader), [1, last]);
});
