// What the tests of sources share.
import { encodeTick, startKafka, startProxy, startRedis, waitFor, waitForEqual } from '../support/index.js';
import { SECRET } from '../support/tokens.js';

export const tick = (symbol, fields) => encodeTick({ symbol, ...fields });

/** One stream named `s`, fed by one source named `feed`. */
export const config = (source, stream = '') => `
  [auth]
  secret = ${SECRET}
  [stream s]
  ${stream}
  [source feed]
  stream = s
  ${source}`;

/** Each starts a broker that can replay, behind a proxy. `send` takes {key, value}; only Kafka uses the key. */
export const proxiedBrokers = {
  async Redis(t) {
    const redis = await startRedis(t);
    const proxy = await startProxy(t, redis);
    const send = (records) => Promise.all(records.map(({ value }) => redis.xadd('ticks', { value })));
    return { proxy, send, source: `redis = redis://${proxy.listen}\nredis_streams = ticks` };
  },
  async Kafka(t, topicOptions) {
    const kafka = await startKafka(t);
    const [topic, proxy] = [await kafka.topic(topicOptions), await kafka.proxy()];
    const send = (records) => kafka.produce(topic, records);
    return { kafka, proxy, send, source: `kafka = ${proxy.brokers}\ntopics = ${topic}` };
  },
};

export const statusOf = async (daemon) => (await daemon.status()).sources.find(({ name }) => name === 'feed');

/** Resolves to the source's status once it has this state, and a detail like `detail`. */
export function untilSource(daemon, state, detail = /^/) {
  let seen;
  const check = async () => {
    seen = await statusOf(daemon);
    return seen.state === state && detail.test(seen.detail ?? '') && seen;
  };
  return waitFor(check, () => `${state} ${detail}, not ${JSON.stringify(seen)}\n${daemon.log}`, { timeout: 60_000 });
}

export const untilRecords = (daemon, expected) => waitForEqual(() => daemon.snapshot('s'), expected);

export const range = (count, from = 0) => Array.from({ length: count }, (_, index) => from + index);
