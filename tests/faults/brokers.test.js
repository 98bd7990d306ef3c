// A broker is lost and comes back. Clients are told, keep their streams, and end with every value.
// `./dev test kafka` plays the Kafka cases on Apache Kafka.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import {
  Market, marketConfig, realKafka, startKafka, startProxy, startRedis, startTickfan, waitForEqual,
} from '../support/index.js';

const PATIENCE = { timeout: 90_000 };

/** The same messages feed a table and a log. */
const twoStreams = (broker) => `
  [stream prices]
  [stream trades]
  kind = log
  [source latest]
  stream = prices
  ${broker}
  [source every]
  stream = trades
  ${broker}
`;

const feedState = (client, stream) => client.named('feed').findLast((feed) => feed.stream === stream)?.state;

function untilFeeds(client, streams, state) {
  const holds = () => streams.every((stream) => feedState(client, stream) === state);
  return client.until(holds, `${streams} to be ${state}`, PATIENCE);
}

/** Each gives the lines of a source, a way to send ticks, and the faults as [begin, end]. */
const replayingBrokers = {
  async 'Redis Streams'(t, market) {
    const redis = await startRedis(t, { persist: true });
    const proxy = await startProxy(t, redis);
    return {
      lines: `redis = redis://${proxy.listen}\nredis_streams = ticks`,
      send: (count) => market.append(redis, count),
      faults: redisFaults(redis, proxy),
    };
  },

  async Kafka(t, market) {
    const kafka = await startKafka(t);
    const topic = await kafka.topic({ partitions: 3 });
    const proxy = await kafka.proxy();
    return {
      lines: `kafka = ${proxy.brokers}\ntopics = ${topic}`,
      send: (count) => kafka.produce(topic, market.take(count)),
      faults: {
        killed: [() => kafka.kill(), () => kafka.start()],
        restarted: [() => kafka.stop(), () => kafka.start()],
        frozen: [() => kafka.freeze(), () => kafka.thaw()],
        'black-holed': [() => proxy.blackhole(), () => proxy.restore()],
      },
    };
  },
};

function redisFaults(redis, proxy) {
  return {
    killed: [() => redis.stop('SIGKILL'), () => redis.start()],
    restarted: [() => redis.stop('SIGTERM'), () => redis.start()],
    frozen: [() => redis.freeze(), () => redis.thaw()],
    'black-holed': [() => proxy.blackhole(), () => proxy.restore()],
  };
}

async function loseNothing(t, brokerName, fault) {
  const market = new Market();
  const { lines, send, faults } = await replayingBrokers[brokerName](t, market);
  const daemon = await startTickfan(t, twoStreams(lines));
  const client = await daemon.stream('/stream?streams=prices,trades');
  await send(100);
  await client.untilState(market.expected);

  const [begin, end] = faults[fault];
  await begin();
  if (fault === 'black-holed') await send(50);
  await untilFeeds(client, ['prices', 'trades'], 'stale');
  assert.equal(await daemon.metric('tickfan_source_up'), 0);
  assert.equal((await daemon.admin.get('/readyz')).status, 200);
  await end();
  await send(10);

  await untilFeeds(client, ['prices', 'trades'], 'live');
  await client.untilState(market.expected, PATIENCE);
  const numbers = () => client.log.map(({ data }) => data.volume).sort((a, b) => a - b);
  await waitForEqual(numbers, Array.from({ length: market.count }, (_, index) => index + 1));
  assert.deepEqual(await daemon.snapshot(), market.expected);
  assert.deepEqual(client.named('gap'), []);
}

async function tellOfTheGap(t, fault) {
  const market = new Market();
  const redis = await startRedis(t);
  const proxy = await startProxy(t, redis);
  const daemon = await startTickfan(t, twoStreams(`redis = redis://${proxy.listen}\nchannels = ticks`));
  const client = await daemon.stream('/stream?streams=prices,trades');
  await market.publish(redis);
  await client.untilState(market.expected);

  const [begin, end] = redisFaults(redis, proxy)[fault];
  await begin();
  await untilFeeds(client, ['prices', 'trades'], 'stale');
  await end();
  await untilFeeds(client, ['prices', 'trades'], 'live');
  await market.publish(redis);
  await client.untilState(market.expected);
  assert.equal((await client.next('gap')).stream, 'trades');
}

// The cases mostly wait for timeouts, so they run together; those on the one real broker cannot.
describe('a lost broker', { concurrency: !realKafka }, () => {
  for (const fault of ['killed', 'restarted', 'frozen', 'black-holed']) {
    test(`Kafka ${fault}: nothing is lost or repeated`, (t) => loseNothing(t, 'Kafka', fault));
    if (realKafka) continue;
    test(`Redis Streams ${fault}: nothing is lost or repeated`, (t) => loseNothing(t, 'Redis Streams', fault));
    test(`Redis Pub/Sub ${fault}: the log tells of its gap`, (t) => tellOfTheGap(t, fault));
  }

  test('names that do not resolve are stale sources, and hold up no other', async (t) => {
    const market = new Market();
    const redis = await startRedis(t);
    const daemon = await startTickfan(t, `${marketConfig(redis)}
      [source lost-redis]
      stream = prices
      redis = redis://redis.invalid:6379
      channels = ticks
      required = no
      [source lost-kafka]
      stream = prices
      kafka = kafka.invalid:9092
      topics = ticks
      required = no
    `);
    const client = await daemon.stream('/prices/stream');
    await market.publish(redis);
    await client.untilState(market.expected);
    const stale = () => client.named('feed').map(({ source, state }) => `${source} ${state}`).sort();
    await waitForEqual(stale, ['lost-kafka stale', 'lost-redis stale'], PATIENCE);
    await daemon.waitForLog(/redis\.invalid/, PATIENCE);
    await daemon.waitForLog(/kafka\.invalid/, PATIENCE);
  });
});
