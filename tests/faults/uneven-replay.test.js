// Replays in which some partitions must be paused, as more waits for its turn than may be held.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import test from 'node:test';
import { releaseBinary, startKafka, startRedis, startTickfan } from '../support/index.js';
import { config, range, untilSource } from '../e2e/sources.js';

const MB = 1 << 20;
const PADDING = 'x'.repeat(20_000);

/**
 * Partition 0 has many small old messages, so it is slow to read and all must wait for it. 1 and 2
 * have 200 MB of newer ones, and 3 has a single message. Each message has a key of its own, and
 * also sets a key that all share.
 */
function makeMessages() {
  const from = Date.now() - 3_600_000;
  const messages = [
    ...range(30_000).map((n) => ({ partition: 0, timestamp: from + n })),
    ...range(10_000).map((n) => ({ partition: n % 4 ? 1 : 2, timestamp: from + 60_000 + n, padding: PADDING })),
    { partition: 3, timestamp: from + 65_000 },
  ];
  return messages.map(({ padding, ...rest }, n) => (
    { ...rest, value: JSON.stringify([{ symbol: `K${n}`, n, padding }, { symbol: 'SHARED', n }]) }));
}

async function checkReplay(t, source, count) {
  const began = Date.now();
  const daemon = await startTickfan(t, config(`${source}\nformat = json\nfield.n = n`), { binary: releaseBinary, wait: 'alive' });
  await untilSource(daemon, 'live');
  const peakMb = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${daemon.child.pid}/status`, 'utf8'))[1]) / 1024;
  t.diagnostic(`live after ${Date.now() - began} ms, with a peak of ${Math.round(peakMb)} MB`);
  const { SHARED, ...own } = await daemon.snapshot('s');
  assert.deepEqual(SHARED, { n: count - 2 });
  assert.deepEqual(range(count).filter((n) => own[`K${n}`]?.n !== n), []);
  assert.equal(await daemon.metric('tickfan_ingest_messages_total'), count);
  assert.ok(peakMb > 64 && peakMb < 220, `${peakMb} MB: it should fill the room, and then pause`);
}

test('Redis Streams that are far ahead wait their turn', async (t) => {
  const redis = await startRedis(t);
  const messages = makeMessages();
  for (let at = 0; at < messages.length; at += 500) {
    await Promise.all(messages.slice(at, at + 500).map(({ partition, timestamp, value }) => redis.xadd(`p${partition}`, { value }, `${timestamp}-0`)));
  }
  await checkReplay(t, `redis = ${redis.url}\nredis_streams = p0, p1, p2, p3`, messages.length);
});

test('Kafka partitions that are far ahead wait their turn', async (t) => {
  const kafka = await (await startKafka(t)).compressing('zstd');
  const topic = await kafka.topic({ partitions: 4 });
  const messages = makeMessages();
  for (let at = 0; at < messages.length; at += 250) await kafka.produce(topic, messages.slice(at, at + 250));
  // A fetch of the usual size unpacks to 60 MB of this padding, and how many are held at once is chance.
  await checkReplay(t, `kafka = ${kafka.brokers}\ntopics = ${topic}\nkafka.fetch.max.bytes = 16384`, messages.length);
});

test('a replay ends though the broker sends only 1 MB a second', async (t) => {
  const kafka = await startKafka(t);
  const topic = await kafka.topic({ partitions: 16 });
  for (const round of range(20)) {
    await kafka.produce(topic, range(32, 32 * round).map((n) => (
      { partition: n % 16, value: JSON.stringify({ symbol: `K${n}`, n, padding: PADDING }) })));
  }
  const proxy = await kafka.proxy({ bytesPerSecond: MB });
  const daemon = await startTickfan(t, config(`kafka = ${proxy.brokers}\ntopics = ${topic}\nformat = json\nfield.n = n`), { wait: 'alive' });
  await untilSource(daemon, 'live');
  assert.equal(Object.keys(await daemon.snapshot('s')).length, 640);
});
