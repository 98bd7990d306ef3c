import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import EventSource from 'eventsource';
import {
  connectRedis, defer, encodeTick, freePort, mergePatch, root, startKafka, startRedis, startTickfan, waitFor, waitForEqual,
} from '../support/index.js';
import { assertInOrder, numbered, readStream, startRelay, startStalledPath, waitForCommit } from '../support/relay.js';

const example = (name) => readFileSync(join(root, 'conf', name), 'utf8').replace(/^(listen|admin) = .*$/gm, '');

function watch(t, replica) {
  const source = new EventSource(`${replica.url}/prices/stream`);
  const view = { state: {} };
  source.onmessage = ({ data }) => (view.state = mergePatch(view.state, JSON.parse(data).data));
  defer(t, () => source.close());
  return view;
}

const cases = {
  async 'channel, stream and seed get the records, and tombstones pass through the last two'(t, kafka) {
    const [topic, redis] = await Promise.all([kafka.topic(), startRedis(t, { password: 'sesame' })]);
    const subscriber = await connectRedis(t, redis);
    await subscriber.subscribe(`live:${topic}`);
    await kafka.produce(topic, [
      { key: 'a', value: 'a1' }, { key: 'a', value: 'a2' }, { key: 'b', value: 'b1' }, { key: 'c', value: '' }, { value: 'keyless' },
    ]);
    const relay = await startRelay(t, kafka, topic, { redis: redis.url, channel: 'live:{topic}', redis_stream: '{topic}', seed: '{x}{topic}' });
    await waitForEqual(() => redis.command('HGET', `{x}${topic}`, 'b'), 'b1');
    await kafka.produce(topic, { key: 'b', value: null });
    await waitForCommit(kafka, topic);
    const id = (offset) => `${topic}:0:${offset}`;
    assert.deepEqual((await readStream(redis, topic)).sort((a, b) => a.id.localeCompare(b.id)), [
      { key: 'a', value: 'a1', id: id(0) }, { key: 'a', value: 'a2', id: id(1) }, { key: 'b', value: 'b1', id: id(2) },
      { key: 'c', value: '', id: id(3) }, { value: 'keyless', id: id(4) }, { key: 'b', id: id(5) },
    ]);
    assert.deepEqual(await redis.command('HGETALL', `{x}${topic}`), ['a', 'a2', 'c', '']);
    await waitForEqual(() => subscriber.messages.length, 5);
    assert.doesNotMatch(relay.log, /sesame/);
  },

  async 'a Redis that is absent, full or read-only delays records and loses none'(t, kafka) {
    const [topic, dlq, redis] = await Promise.all([kafka.topic({ partitions: 2 }), kafka.topic(), startRedis(t, { start: false })]);
    const records = numbered(3000, 30);
    await kafka.produce(topic, records.slice(0, 1000));
    const relay = await startRelay(t, kafka, topic, { redis: redis.url, redis_stream: 's', dlq, stuck_after: '100ms' }, { wait: 'alive' });
    await relay.waitForMetric('tickfan_relay_lag', {}, 1000);
    assert.equal((await relay.admin.get('/readyz')).status, 503);
    await redis.start();
    const failure = (pattern) => waitFor(async () => pattern.test((await relay.status()).relays[0].last_failure), `${pattern}`);

    await redis.command('CONFIG', 'SET', 'maxmemory', '1');
    await kafka.produce(topic, records.slice(1000, 2000));
    await failure(/^OOM/);
    await redis.command('CONFIG', 'SET', 'maxmemory', '0');
    await relay.waitForMetric('tickfan_relay_delivered_total', {}, 2000);

    await redis.command('REPLICAOF', '127.0.0.1', await freePort());
    await kafka.produce(topic, records.slice(2000));
    await failure(/^READONLY/);
    await redis.command('REPLICAOF', 'NO', 'ONE');
    await waitForCommit(kafka, topic);
    assertInOrder((await readStream(redis, 's')).map(({ value }) => value), 3000, 30);
    assert.deepEqual(await kafka.endOffsets(dlq), [0]);
  },

  async 'writes on a link that was given up do not land on newer ones'(t, kafka) {
    const [topic, redis] = await Promise.all([kafka.topic(), startRedis(t)]);
    const path = await startStalledPath(t, redis.port, 'MULTI');
    await kafka.produce(topic, { key: 'a', value: 'old'.padEnd(900_000) });
    await startRelay(t, kafka, topic, { redis: `redis://127.0.0.1:${path.port}`, seed: 'last' });
    await waitForCommit(kafka, topic);
    assert.ok(await path.heal() < 900_000, 'the whole of the first transaction came late');
  },

  async 'a stream is capped, and a key of the wrong type is named'(t, kafka) {
    const [topic, redis] = await Promise.all([kafka.topic(), startRedis(t)]);
    await redis.command('SET', 's', 'text');
    await kafka.produce(topic, numbered(2000, 2));
    const relay = await startRelay(t, kafka, topic, { redis: redis.url, redis_stream: 's', stream_length: 100 }, { wait: 'alive' });
    await relay.waitForLog(/WRONGTYPE/);
    await redis.command('DEL', 's');
    await waitForCommit(kafka, topic);
    const length = await redis.command('XLEN', 's');
    assert.ok(length >= 100 && length <= 200, `${length} entries`);
  },

  async 'the example files carry prices to two replicas, and a restarted one has them all at once'(t, kafka) {
    const [trades, closing, redis] = await Promise.all([kafka.topic({ partitions: 2 }), kafka.topic(), startRedis(t)]);
    const env = { KAFKA_BROKERS: kafka.brokers, REDIS_URL: redis.url, TRADES_TOPIC: trades, CLOSING_TOPIC: closing };
    const [, ...replicas] = await Promise.all([
      startTickfan(t, example('relay.ini'), { command: 'relay', env }),
      startTickfan(t, example('relay-replica.ini'), { env }),
      startTickfan(t, example('relay-replica.ini'), { env }),
    ]);
    const views = replicas.map((replica) => watch(t, replica));
    const symbols = Array.from({ length: 200 }, (_, i) => `S${i}`);
    const send = (topic, fields) => kafka.produce(topic, symbols.map((symbol, i) => ({ key: symbol, value: encodeTick({ symbol, ...fields(i) }) })));
    await send(trades, (i) => ({ last: i }));
    await send(trades, (i) => ({ last: i + 0.25 }));
    await send(closing, (i) => ({ close: i + 0.5 }));
    const expected = Object.fromEntries(symbols.map((symbol, i) => [symbol, { last: i + 0.25, close: i + 0.5 }]));
    for (const view of views) await waitForEqual(() => view.state, expected);

    await replicas[0].restart();
    const first = await (await replicas[0].stream('/prices/stream')).next();
    assert.deepEqual([first.snapshot, first.partial, first.data], [true, undefined, expected]);
  },

  async 'a tombstone removes its key from a replica that reads the stream'(t, kafka) {
    const [topic, redis] = await Promise.all([kafka.topic(), startRedis(t)]);
    const [, replica] = await Promise.all([
      startRelay(t, kafka, topic, { redis: redis.url, redis_stream: 's', seed: 'last' }),
      startTickfan(t, `[stream prices]\n[source s]\nstream = prices\nredis = ${redis.url}\nredis_streams = s\nseed = last`),
    ]);
    const reader = await replica.stream('/prices/stream');
    await kafka.produce(topic, ['A', 'B'].map((symbol) => ({ key: symbol, value: encodeTick({ symbol, last: 1 }) })));
    await reader.untilState({ A: { last: 1 }, B: { last: 1 } });
    await kafka.produce(topic, { key: 'A', value: null });
    await reader.untilState({ B: { last: 1 } });
  },
};

// Side by side, since most of each case is the wait for its group to form.
test('relay to Redis', { concurrency: 5 }, async (t) => {
  const kafka = await startKafka(t);
  await Promise.all(Object.entries(cases).map(([name, run]) => t.test(name, (sub) => run(sub, kafka))));
});
