// How fast messages are taken in.
import { discardKafka, fillTopic, startKafka, startRedis } from '../lib/brokers.js';
import { meter } from '../lib/child.js';
import { startDaemon, startFedDaemon, startOnRedis } from '../lib/daemon.js';
import { W } from '../lib/workload.js';

const MESSAGES = 'tickfan_ingest_messages_total';

const decode = {
  name: 'decode',
  title: 'Decoding and conflating ticks in memory',
  figures: { rate: { label: 'Ticks', unit: '/s', atLeast: 1000000 } },
  run: (bench) =>
    bench.repeat(async () => {
      const tool = bench.spawnTool('decode', { count: bench.count(3000000) }, { core: 'server' });
      bench.record('rate', (await tool.answer()).rate);
    }),
};

const decodeAvro = {
  name: 'decode-avro',
  title: 'The same ticks in Avro',
  figures: {
    rate: { label: 'Ticks', unit: '/s' },
    ratio: { label: 'Against protobuf', unit: '%', atLeast: 70 },
  },
  run: (bench) =>
    bench.repeat(async () => {
      const count = bench.count(2000000);
      const rateOf = async (avro) =>
        (await bench.spawnTool('decode', { count, avro }, { core: 'server' }).answer()).rate;
      const [protobuf, avro] = [await rateOf(0), await rateOf(1)];
      bench.record('rate', avro);
      bench.record('ratio', (100 * avro) / protobuf);
    }),
};

const flatMemory = {
  name: 'flat-memory',
  title: "Ten times W's rate through Redis, with no clients",
  figures: {
    before: { label: "Resident memory at W's rate", unit: 'MB' },
    growth: { label: 'Growth after 8 s at 19,000 updates/s', unit: 'MB', atMost: 1 },
  },
  async run(bench) {
    const rig = await startFedDaemon(bench, W);
    await bench.sleep(1000);
    const beforeKb = rig.server.rssKb();
    await rig.feed.ask(`rate ${W.rate * 10}`);
    await bench.sleep(8000);
    if ((await rig.metric(MESSAGES)) < W.rate * 10 * 7.5) throw new Error('the feed fell behind');
    bench.record('before', beforeKb / 1024);
    bench.record('growth', (rig.server.rssKb() - beforeKb) / 1024);
  },
};

// From the first message that the daemon is seen to have read to the last.
async function ingestRate(bench, daemon, count) {
  const sample = async () => ({ read: await daemon.metric(MESSAGES), ms: performance.now() });
  const reach = (least) => async () => {
    const now = await sample();
    return now.read >= least && now;
  };
  const first = await bench.until('the first message', reach(1), { everyMs: 10 });
  const used = meter(daemon.server);
  const last = await bench.until('every message', reach(count), { everyMs: 40, timeoutMs: 30000 });
  const errors = await daemon.metric('tickfan_ingest_errors_total');
  if (errors > 0 || last.read !== count) throw new Error(`read ${last.read}, skipped ${errors}`);
  return { rate: ((count - first.read) * 1000) / (last.ms - first.ms), ...used() };
}

const rateFigures = {
  rate: { label: 'Ticks', unit: '/s' },
  discard: { label: 'A consumer that only discards', unit: '/s' },
  share: { label: 'Against that consumer', unit: '%' },
};

function recordRates(bench, ours, discardRate) {
  bench.record('rate', ours.rate, ours.percent < 90 ? "tickfan's core was not full" : undefined);
  bench.record('discard', discardRate);
  bench.record('share', (ours.rate / discardRate) * 100);
}

const fillChannel = (bench, redis, count) => bench.spawnTool('fill', { redis: redis.port, count });

async function discardRedis(bench, count) {
  const redis = await startRedis(bench);
  const consumer = bench.spawnTool('discard', { redis: redis.port, count }, { core: 'server' });
  await consumer.answer();
  fillChannel(bench, redis, count);
  return (await consumer.answer()).rate;
}

const redisRate = {
  name: 'rate-redis',
  title: 'Through Redis Pub/Sub, from a publisher that pipelines 1,000',
  figures: rateFigures,
  run: (bench) =>
    bench.repeat(async () => {
      const count = bench.count(1000) * 1000;
      const discardRate = await bench.scope(() => discardRedis(bench, count));
      const daemon = await startOnRedis(bench);
      fillChannel(bench, daemon.redis, count);
      recordRates(bench, await ingestRate(bench, daemon, count), discardRate);
    }),
};

const kafkaRate = {
  name: 'rate-kafka',
  title: 'Replaying a topic of Apache Kafka',
  timeoutS: 150,
  figures: {
    ...rateFigures,
    decode: { label: 'Against decoding in memory', unit: '%', atLeast: 60 },
    cpu: { label: 'The same, per second of CPU', unit: '%' },
  },
  async run(bench) {
    const [topic, count] = ['ticks', bench.count(2000000)];
    const kafka = await startKafka(bench);
    await fillTopic(bench, kafka, topic, count, { keys: W.keys });
    await discardKafka(bench, kafka, topic, count); // Warms the broker for both.
    const source = `[source feed]\nstream = prices\nkafka = ${kafka.brokers}\ntopics = ${topic}`;
    await bench.repeat(async () => {
      const discardRate = await discardKafka(bench, kafka, topic, count);
      const decoding = await bench.spawnTool('decode', { count }, { core: 'server' }).answer();
      const daemon = await startDaemon(bench, `[stream prices]\n${source}`);
      const ours = await ingestRate(bench, daemon, count);
      const share = (100 * ours.rate) / decoding.rate;
      recordRates(bench, ours, discardRate);
      bench.record('decode', share);
      bench.record('cpu', (100 * share) / ours.percent);
    });
  },
};

export default [decode, decodeAvro, flatMemory, redisRate, kafkaRate];
