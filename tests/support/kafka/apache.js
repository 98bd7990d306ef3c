import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { makeCertificate } from '../certificate.js';
import { Child, mustRun } from '../child.js';
import { freePort } from '../ports.js';

const USER = 'tickfan';
const PASSWORD = 'test-password';
const LISTENERS = ['PLAINTEXT', 'SASL_PLAINTEXT', 'SSL', 'SASL_SSL'];
const SMALL_JVM = ['-Xmx384m', '-XX:+UseSerialGC', '-XX:TieredStopAtLevel=1', '-XX:-UsePerfData'];
const java = (flags, ...words) => [...flags, '-cp', join(process.env.TICKFAN_KAFKA_JARS, '*'), ...words];

function properties(dir, ports) {
  const listeners = (names) => names.map((name) => `${name}://127.0.0.1:${ports[name]}`).join(',');
  const logins = ['sasl_plaintext', 'sasl_ssl'].map((name) => `
    listener.name.${name}.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_${USER}="${PASSWORD}";
    listener.name.${name}.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;`);
  return `
    process.roles=broker,controller
    node.id=1
    controller.quorum.voters=1@127.0.0.1:${ports.CONTROLLER}
    controller.listener.names=CONTROLLER
    listeners=${listeners([...LISTENERS, 'CONTROLLER'])}
    advertised.listeners=${listeners(LISTENERS)}
    listener.security.protocol.map=CONTROLLER:PLAINTEXT,${LISTENERS.map((name) => `${name}:${name}`)}
    sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256
    ${logins.join('')}
    ssl.keystore.type=PEM
    ssl.keystore.location=${dir}/keystore.pem
    log.dirs=${dir}/data
    auto.create.topics.enable=false
    num.network.threads=1
    num.io.threads=2
    message.max.bytes=33554432
    offsets.topic.replication.factor=1
    offsets.topic.num.partitions=1
    transaction.state.log.replication.factor=1
    transaction.state.log.min.isr=1
    transaction.state.log.num.partitions=1
    group.initial.rebalance.delay.ms=0
    group.min.session.timeout.ms=1000
    broker.heartbeat.interval.ms=500
    broker.session.timeout.ms=4000
    log.initial.task.delay.ms=500
    log.cleaner.backoff.ms=200
    log.cleaner.dedupe.buffer.size=8388608
  `;
}

/** One KRaft node of Apache Kafka. It starts slowly, so the tests of one file share it. */
export class ApacheBroker {
  #dir = mkdtempSync(join(tmpdir(), 'tickfan-kafka-'));
  #config = join(this.#dir, 'server.properties');
  #options;

  /** `jvm` replaces the flags of the JVM, and the lines of `properties` win over ours. */
  constructor({ jvm = SMALL_JVM, properties = '' } = {}) {
    this.#options = { jvm, properties };
  }

  async open() {
    if (this.brokers) return this.start();
    process.on('exit', () => {
      this.child?.signal('SIGKILL');
      rmSync(this.#dir, { recursive: true, force: true, maxRetries: 5 });
    });
    const ports = {};
    for (const name of [...LISTENERS, 'CONTROLLER']) ports[name] = await freePort();
    const { cert, key, certFile } = await makeCertificate(this.#dir);
    writeFileSync(join(this.#dir, 'keystore.pem'), key + cert);
    writeFileSync(this.#config, properties(this.#dir, ports) + this.#options.properties);
    await this.#format();
    const [brokers, sasl, tls, saslTls] = LISTENERS.map((name) => `127.0.0.1:${ports[name]}`);
    this.brokers = brokers;
    this.secure = { sasl, tls, saslTls, caFile: certFile, username: USER, password: PASSWORD };
    return this.start();
  }

  #format() {
    const id = randomBytes(16).toString('base64url');
    const scram = `SCRAM-SHA-256=[name=${USER},password=${PASSWORD}]`;
    const words = ['format', `--cluster-id=${id}`, '--config', this.#config, '--add-scram', scram];
    return mustRun('java', java(SMALL_JVM, 'kafka.tools.StorageTool', ...words), { timeout: 180_000 });
  }

  /** Leaves the node running for the next test, without keeping the test process alive. */
  close() {
    this.child?.signal('SIGCONT');
  }

  async start() {
    if (this.child && !this.child.exit) return;
    const child = (this.child = new Child('java', java(this.#options.jvm, 'kafka.Kafka', this.#config)));
    const { stdin, stdout, stderr } = child.process;
    for (const handle of [child.process, stdin, stdout, stderr]) handle.unref();
    await child.waitFor(() => child.stderr.includes('Kafka Server started'), 'Kafka to start', { timeout: 180_000 });
  }

  stop(signal) {
    return this.child.stop(signal);
  }

  planTopic() {}

  createTopic(topic, { partitions, config }, client) {
    return client.call('create_topic', { topic, partitions, config });
  }
}
