// Redis and Kafka, on the client's core.
import { ApacheBroker } from '../../tests/support/kafka/apache.js';
import { untilListening } from './listening.js';

let kafka;

export async function startRedis(bench) {
  const port = await bench.port();
  const args = ['--bind', '127.0.0.1', '--port', port, '--dir', bench.dir, '--save', ''];
  const server = bench.spawn('redis-server', [...args, '--loglevel', 'warning']);
  await untilListening(bench, server, port);
  return { server, port, url: `redis://127.0.0.1:${port}` };
}

// One broker serves the whole run, and ends with it. Topics are made at first use.
export async function startKafka(bench) {
  if (!process.env.TICKFAN_KAFKA_JARS)
    throw new Error("no Kafka jars: run this with './dev bench'");
  bench.progress('Apache Kafka');
  kafka ??= new ApacheBroker({
    jvm: ['-Xmx1g', '-XX:+UseSerialGC', '-XX:TieredStopAtLevel=1'],
    properties: 'auto.create.topics.enable=true\nnum.partitions=4\n',
  });
  await kafka.open();
  return kafka;
}

// `workload` holds the arguments of bench/src/workload.h.
export async function fillTopic(bench, { brokers }, topic, count, workload) {
  await bench.spawnTool('fill', { kafka: brokers, topic, count, ...workload }).output();
}

// Records a second.
export async function discardKafka(bench, { brokers }, topic, count) {
  const consumer = bench.spawnTool('discard', { kafka: brokers, topic, count }, { core: 'server' });
  return JSON.parse(await consumer.output()).rate;
}
