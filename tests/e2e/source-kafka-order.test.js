import assert from 'node:assert/strict';
import test from 'node:test';
import { startKafka, startTickfan } from '../support/index.js';
import { config, tick, untilRecords } from './sources.js';

test('a key that moved to another partition replays to its newest value', async (t) => {
  const kafka = await startKafka(t);
  const topic = await kafka.topic({ partitions: 2 });
  const at = (minutesAgo, partition, key, fields) => (
    { key, value: fields && tick(key, fields), partition, timestamp: Date.now() - minutesAgo * 60_000 });
  // Each move is made in both directions, so that no order of reading is right by luck.
  for (const [from, to] of [[0, 1], [1, 0]]) {
    await kafka.produce(topic, [
      at(9, from, `MOVED${to}`, { last: 1, close: 7 }), at(1, to, `MOVED${to}`, { last: 2 }),
      at(9, from, `GONE${to}`, { last: 1 }), at(1, to, `GONE${to}`, null),
      at(9, from, `BACK${to}`, null), at(1, to, `BACK${to}`, { last: 3 }),
    ]);
  }
  const daemon = await startTickfan(t, config(`kafka = ${kafka.brokers}\ntopics = ${topic}`));
  const moved = { last: 2, close: 7 };
  const expected = { MOVED0: moved, MOVED1: moved, BACK0: { last: 3 }, BACK1: { last: 3 } };
  assert.deepEqual(await daemon.snapshot('s'), expected);
  await kafka.produce(topic, at(5, 0, 'MOVED1', { last: 4 }));
  await untilRecords(daemon, { ...expected, MOVED1: { last: 4, close: 7 } });
});
