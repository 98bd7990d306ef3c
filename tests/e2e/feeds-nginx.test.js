// The whole way: a recorded feed, a broker, the daemon, nginx and curl.
import assert from 'node:assert/strict';
import test from 'node:test';
import {
  Child, defer, mergePatch, needsFeeds, startKafka, startNginx, startRedis, startTickfan, waitForEqual,
} from '../support/index.js';
import { example, feeds } from './feeds/recorded.js';

const stateIn = (output) => [...output.matchAll(/^data: (\{"stream".*)\n/gm)]
  .reduce((state, [, frame]) => mergePatch(state, JSON.parse(frame).data ?? {}), {});

async function yahooReachesCurl(t, brokerLines, publish) {
  const { config, files } = example('yahoo', brokerLines);
  const nginx = await startNginx(t, await startTickfan(t, config, { files, unix: true }));
  const curl = new Child('curl', ['-sSN', '--noproxy', '*', '--cacert', nginx.caFile, `${nginx.url}/prices/stream`]);
  defer(t, () => curl.stop());
  await curl.waitFor(() => curl.stdout.includes('"snapshot":true'), 'the snapshot');
  const messages = feeds.yahoo.read();
  await publish(messages);
  await waitForEqual(() => stateIn(curl.stdout), feeds.yahoo.tableOf(messages));
  assert.match(curl.stdout, /"QQQ":\{[^}]*"last":674\.68[,}]/);
  assert.equal(stateIn(curl.stdout).QQQ.last, 674.68);
  assert.equal(stateIn(curl.stdout).SPY.last, 748.24);
}

test("Yahoo's messages in Redis come out of curl through nginx", needsFeeds, async (t) => {
  const redis = await startRedis(t);
  await yahooReachesCurl(t, `redis = ${redis.url}\nchannels = yahoo`, async (messages) => {
    await redis.waitForSubscribers('yahoo', 1);
    for (const message of messages) await redis.publish('yahoo', message);
  });
});

test("Yahoo's messages in Kafka come out of curl through nginx", needsFeeds, async (t) => {
  const kafka = await startKafka(t);
  const topic = await kafka.topic({ partitions: 1 });
  await yahooReachesCurl(t, `kafka = ${kafka.brokers}\ntopics = ${topic}`,
    (messages) => kafka.produce(topic, messages.map((value) => ({ value }))));
});
