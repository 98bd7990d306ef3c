// The relay under load and through faults, checked record by record.
import assert from 'node:assert/strict';
import test from 'node:test';
import {
  needsRealKafka, run, sleep, startKafka, startRedis, toolPath, waitFor, waitForEqual,
} from '../support/index.js';
import {
  assertInOrder, failing, numbered, readStream, startReceiver, startRelay, waitForCommit,
} from '../support/relay.js';

const COUNT = 50_000;
const LONG = { timeout: 300_000 };

async function toHttp(t, keys) {
  const kafka = await startKafka(t);
  const [topic, dlq] = [await kafka.topic({ partitions: 4 }), await kafka.topic()];
  await kafka.produce(topic, numbered(COUNT, keys));
  const receiver = await startReceiver(t, failing(0.1));
  const finish = async (options) => {
    await waitForCommit(kafka, topic, LONG);
    assert.deepEqual(await kafka.endOffsets(dlq), [0]);
    const repeats = assertInOrder(receiver.values(), COUNT, keys, options);
    t.diagnostic(`${receiver.requests.length - receiver.accepted.length} failures, ${repeats} repeats`);
    return repeats;
  };
  return {
    receiver,
    finish,
    start: (more) => startRelay(t, kafka, topic, { http: receiver.url, dlq, ...more }),
    reach: (share) => waitFor(() => receiver.accepted.length >= COUNT * share, `${share} of the records`, LONG),
  };
}

/** Slows the receiver until `action` is over, so that it falls in the middle of the run. */
async function midway(receiver, action) {
  const { answer } = receiver;
  receiver.answer = (request) => sleep(50).then(() => answer(request));
  await action();
  assert.ok(new Set(receiver.values()).size < COUNT, 'the run was over already');
  receiver.answer = answer;
}

for (const keys of [10, 1000]) {
  test(`${keys} keys, 10% failures: each record arrives once, in order`, needsRealKafka, async (t) => {
    const { receiver, start, finish } = await toHttp(t, keys);
    await start();
    await finish();
    assert.ok(receiver.requests.length > COUNT * 1.09);
  });

  test(`${keys} keys, 10% failures: kill -9, then a second instance joins`, needsRealKafka, async (t) => {
    const { receiver, start, reach, finish } = await toHttp(t, keys);
    const first = await start({ 'kafka.session.timeout.ms': 6000 });
    await reach(0.25);
    await midway(receiver, () => first.kill());
    await midway(receiver, () => first.start());
    await reach(0.5);
    await midway(receiver, async () => {
      const second = await start();
      for (const relay of [first, second]) await relay.waitForMetric('tickfan_relay_partitions', {}, 2);
    });
    await finish({ repeats: true });
  });

  test(`${keys} keys to Redis: it restarts, the relay is killed, a second instance joins`, needsRealKafka, async (t) => {
    const kafka = await startKafka(t);
    const [topic, redis] = await Promise.all([kafka.topic({ partitions: 4 }), startRedis(t, { persist: true })]);
    const section = { redis: redis.url, redis_stream: 's', stream_length: 1_000_000, seed: 'last', 'kafka.session.timeout.ms': 6000 };
    const relay = await startRelay(t, kafka, topic, section);
    const records = numbered(COUNT, keys);
    const produceFifth = () => kafka.produce(topic, records.splice(0, COUNT / 5));
    await produceFifth();
    await waitForCommit(kafka, topic);

    redis.freeze();
    await produceFifth();
    await relay.waitForMetric('tickfan_relay_in_flight', {}, (count) => count > 0);
    await redis.stop('SIGKILL');
    await redis.start();
    await Promise.all([produceFifth(), redis.restart()]);
    await Promise.all([produceFifth(), relay.kill()]);
    await relay.start();
    await Promise.all([produceFifth(), startRelay(t, kafka, topic, section)]);

    await waitForCommit(kafka, topic, LONG);
    const values = (await readStream(redis, 's')).map(({ value }) => value);
    t.diagnostic(`${assertInOrder(values, COUNT, keys, { repeats: true })} repeats`);
    const last = numbered(COUNT, keys).slice(-keys).map(({ value }) => value);
    assert.deepEqual((await redis.command('HVALS', 'last')).sort(), last.sort());
  });
}

for (const strategy of ['range', 'cooperative-sticky']) {
  test(`an instance that joins and one that leaves repeat nothing (${strategy})`, needsRealKafka, async (t) => {
    const { receiver, start, reach, finish } = await toHttp(t, 1000);
    const section = { 'kafka.partition.assignment.strategy': strategy, buffer: '256KB', drain: '1m' };
    const first = await start(section);
    await reach(0.2);
    let second;
    await midway(receiver, async () => (second = await start(section)).waitForMetric('tickfan_relay_partitions', {}, 2));
    await reach(0.5);
    await midway(receiver, () => first.stop());
    await finish().catch((error) => {
      t.diagnostic(`the first wrote:\n${first.log}the second wrote:\n${second.log}`);
      throw error;
    });
  });
}

test('a paused relay stays in its group past max.poll.interval.ms', needsRealKafka, async (t) => {
  const kafka = await startKafka(t);
  const topic = await kafka.topic({ partitions: 2 });
  const receiver = await startReceiver(t, () => 503);
  const limits = { 'kafka.session.timeout.ms': 6000, 'kafka.max.poll.interval.ms': 6000, drain: '1s', buffer: '64KB' };
  const relay = await startRelay(t, kafka, topic, { http: receiver.url, ...limits });
  await kafka.produce(topic, numbered(2000, 20, 200));
  await relay.waitForMetric('tickfan_relay_paused_partitions', {}, 2);
  await sleep(9000);
  assert.ok(receiver.requests.length < 500, `${receiver.requests.length} requests to a sink that is down`);
  receiver.answer = () => 204;
  await waitForCommit(kafka, topic);
  assertInOrder(receiver.values(), 2000, 20);
  assert.equal(relay.log.match(/in group/g).length, 1, relay.log);
});

test('aborted records are not relayed, and the commit passes transaction markers', needsRealKafka, async (t) => {
  const kafka = await startKafka(t);
  const topic = await kafka.topic();
  const receiver = await startReceiver(t);
  const relay = await startRelay(t, kafka, topic, { http: receiver.url });
  for (const words of [['commit', 'a', 'b'], ['abort', 'x'], ['commit', 'c'], ['abort', 'y', 'z']]) {
    const { code, stderr } = await run(toolPath('kafka_transaction'), [kafka.brokers, topic, ...words]);
    assert.equal(code, 0, stderr);
  }
  await waitForEqual(() => kafka.endOffsets(topic), [10]);
  await waitForCommit(kafka, topic);
  assert.deepEqual(receiver.values(), ['a', 'b', 'c']);
  await relay.waitForMetric('tickfan_relay_lag', {}, 0);
});

test('the commit passes the holes of a compacted topic', needsRealKafka, async (t) => {
  const kafka = await startKafka(t);
  const topic = await kafka.topic({ compact: true });
  await kafka.produce(topic, [{ key: 'early', value: 'kept' }, ...numbered(1000, 10)]);
  await waitFor(async () => {
    await kafka.produce(topic, { key: 'roll', value: 'a new segment' });
    return (await kafka.consume(topic)).filter(({ key }) => key.startsWith('key')).length === 10;
  }, 'compaction', LONG);
  const receiver = await startReceiver(t, failing(0.1));
  await startRelay(t, kafka, topic, { http: receiver.url });
  await waitForCommit(kafka, topic);
  const survivors = ['kept', ...numbered(1000, 10).slice(-10).map(({ value }) => value)];
  assert.deepEqual(receiver.values().filter((value) => value !== 'a new segment').sort(), survivors.sort());
});

test('it outlasts a restart of Kafka, and finds new partitions', needsRealKafka, async (t) => {
  const kafka = await startKafka(t);
  const topic = await kafka.topic();
  const receiver = await startReceiver(t);
  const relay = await startRelay(t, kafka, topic, { http: receiver.url });
  const records = numbered(200, 10);
  await kafka.produce(topic, records.slice(0, 100));
  await waitForCommit(kafka, topic);
  await kafka.stop();
  await relay.waitForMetric('tickfan_relay_kafka_up', {}, 0);
  await kafka.start();
  await kafka.growTopic(topic, 2);
  await kafka.produce(topic, records.slice(100).map((record) => ({ ...record, partition: 1 })));
  await waitForCommit(kafka, topic, LONG);
  assertInOrder(receiver.values(), 200, 10);
  await relay.ready();
});

test('it stops although Kafka is frozen', needsRealKafka, async (t) => {
  const kafka = await startKafka(t);
  const topic = await kafka.topic();
  const receiver = await startReceiver(t);
  const relay = await startRelay(t, kafka, topic, { http: receiver.url, 'kafka.auto.commit.interval.ms': 600_000 });
  await kafka.produce(topic, { key: 'a', value: 'x' });
  await waitFor(() => receiver.accepted.length, 'the record');
  kafka.freeze();
  await relay.stop().finally(() => kafka.thaw());
  assert.match(relay.log, /left without an answer from Kafka/);
});

test('it stops cleanly after its topic was deleted', needsRealKafka, async (t) => {
  const kafka = await startKafka(t);
  const topic = await kafka.topic({ partitions: 3 });
  const relay = await startRelay(t, kafka, topic, { http: (await startReceiver(t)).url });
  await kafka.produce(topic, numbered(30, 10));
  await waitForCommit(kafka, topic);
  await kafka.deleteTopic(topic);
  await relay.waitForLog(/partition count changed/);
  await relay.stop();
});

test('a hand-over at its deadline leaves alone the requests of partitions that stay', needsRealKafka, async (t) => {
  const kafka = await startKafka(t);
  const topic = await kafka.topic({ partitions: 2 });
  const receiver = await startReceiver(t, () => 'hang');
  const section = { http: receiver.url, 'kafka.partition.assignment.strategy': 'cooperative-sticky', timeout: '5m', drain: '200ms' };
  const first = await startRelay(t, kafka, topic, section);
  await kafka.produce(topic, [0, 1].map((partition) => ({ partition, key: `key${partition}`, value: 'x' })));
  await waitForEqual(() => receiver.requests.length, 2);
  const second = await startRelay(t, kafka, topic, section);
  await second.waitForMetric('tickfan_relay_in_flight', {}, 1);
  const [{ partition }] = (await first.status()).relays[0].partitions;
  assert.equal(receiver.requests.filter(({ key }) => key === `key${partition}`).length, 1);
});
