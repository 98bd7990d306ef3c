import assert from 'node:assert/strict';
import test from 'node:test';
import { startKafka, waitFor, waitForEqual } from '../support/index.js';
import {
  assertInOrder, failing, groupOf, numbered, startReceiver, startRelay, startStalledPath, waitForCommit,
} from '../support/relay.js';

const TRACE = '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01';

async function setUp(t, kafka, { answer, partitions, keys, dlq } = {}) {
  const topic = await kafka.topic({ partitions });
  const dead = dlq && (await kafka.topic());
  const receiver = await startReceiver(t, answer);
  const relay = await startRelay(t, kafka, topic, { http: receiver.url, ...(dlq && { dlq: dead }), ...keys });
  return { topic, dead, receiver, relay, produce: (records) => kafka.produce(topic, records) };
}

const cases = {
  async 'bytes, key, event id and trace arrive as they were written'(t, kafka) {
    const keys = { 'header.Authorization': 'Bearer sesame' };
    const { topic, receiver, relay, produce } = await setUp(t, kafka, { keys });
    const bytes = Buffer.from(Array.from({ length: 300_000 }, (_, i) => i % 256));
    await produce([
      { key: 'فولاد 5%+\r\nX: y', value: bytes, headers: { traceparent: TRACE, other: 'private' } },
      { value: 'no key', headers: { traceparent: 'x\r\nInjected: 1' } },
      { key: 'gone', value: null, headers: { tracestate: 'a'.repeat(512) } },
      { key: '', value: '', headers: { tracestate: 'a'.repeat(513) } },
    ]);
    await waitForCommit(kafka, topic);
    const [full, keyless, tombstone, empty] = [0, 1, 2, 3].map((offset) => (
      receiver.accepted.find(({ headers }) => headers['tickfan-event-id'] === `${topic}:0:${offset}`)));
    assert.ok(full.body.equals(bytes));
    assert.equal(decodeURIComponent(full.key), 'فولاد 5%+\r\nX: y');
    const { traceparent, authorization, 'content-type': type, other } = full.headers;
    assert.deepEqual([traceparent, authorization, type, other], [TRACE, 'Bearer sesame', 'application/octet-stream', undefined]);
    assert.deepEqual([keyless.key, keyless.headers.traceparent, keyless.headers.injected], [undefined, undefined, undefined]);
    assert.deepEqual([tombstone.headers.tracestate?.length, empty.headers.tracestate], [512, undefined]);
    assert.deepEqual([tombstone.value, tombstone.headers['tickfan-tombstone']], ['', '1']);
    assert.deepEqual([empty.key, empty.value, empty.headers['tickfan-tombstone']], ['', '', undefined]);
    assert.doesNotMatch(relay.log + JSON.stringify(await relay.status()), /sesame/);
  },

  async 'passing failures cost neither a record nor its place'(t, kafka) {
    const { topic, receiver, relay, produce } = await setUp(t, kafka, { answer: failing(0.1), partitions: 3 });
    await produce(numbered(1000, 20));
    await waitForCommit(kafka, topic);
    assertInOrder(receiver.values(), 1000, 20);
    assert.ok(receiver.connections < 200, 'connections are kept alive');
    assert.equal(await relay.metric('tickfan_relay_delivered_total'), 1000);
    assert.ok(await relay.metric('tickfan_relay_retries_total') > 50);
    await relay.waitForMetric('tickfan_relay_lag', {}, 0);
  },

  async 'a failing key holds up itself and the commit, and nothing else'(t, kafka) {
    const answer = ({ value }) => (value === 'key0:1' ? 503 : 204);
    const { topic, receiver, relay, produce } = await setUp(t, kafka, { answer });
    await produce(numbered(50, 5));
    await waitForEqual(() => receiver.accepted.length, 41);
    await waitForEqual(() => kafka.committed(groupOf(topic), topic), [5]);
    assert.deepEqual((await relay.status()).relays[0].partitions,
      [{ topic, partition: 0, commit_point: 5, lag: 45, paused: false, held_by: 'HTTP 503' }]);
    receiver.answer = () => 204;
    await waitForCommit(kafka, topic);
    assertInOrder(receiver.values(), 50, 5);
  },

  async 'a request that hangs is timed out, and Retry-After is honoured'(t, kafka) {
    const answers = ['hang', [429, { 'Retry-After': '1' }]];
    const { receiver, produce } = await setUp(t, kafka, { answer: () => answers.shift() ?? 204, keys: { timeout: '1s' } });
    await produce({ key: 'a', value: 'x' });
    await waitFor(() => receiver.accepted.length, 'the record');
    const [, refused, taken] = receiver.requests;
    assert.ok(taken.at - refused.at >= 1000);
    assert.equal(new Set(receiver.requests.map(({ headers }) => headers['tickfan-event-id'])).size, 1);
  },

  async 'a request that timed out on its way does not arrive after its successor'(t, kafka) {
    const [topic, receiver] = await Promise.all([kafka.topic(), startReceiver(t)]);
    const path = await startStalledPath(t, receiver.port);
    await kafka.produce(topic, [{ key: 'a', value: 'old'.padEnd(900_000) }, { key: 'a', value: 'new' }]);
    await startRelay(t, kafka, topic, { http: `http://127.0.0.1:${path.port}/`, timeout: '1s' });
    await waitForCommit(kafka, topic);
    assert.ok(await path.heal() < 900_000, 'the whole of the first request came late');
  },

  async 'a rejected record goes to the dlq, and its key goes on'(t, kafka) {
    const answer = ({ value }) => (value === 'good' ? 204 : 422);
    const { topic, dead, receiver, relay, produce } = await setUp(t, kafka, { answer, dlq: true });
    const timestamp = Date.now() - 5000;
    await produce([
      { key: 'a', value: 'bad', timestamp, headers: { own: 'kept', none: null } },
      { key: 'a', value: null },
      { key: 'a', value: 'good' },
    ]);
    await waitForCommit(kafka, topic);
    const [letter, tombstone, ...more] = await kafka.consume(dead);
    assert.deepEqual([letter.key, `${letter.value}`, tombstone.value, more], ['a', 'bad', null, []]);
    assert.deepEqual(letter.headers, {
      own: 'kept',
      none: null,
      'tickfan-origin': `${topic}:0:0`,
      'tickfan-timestamp': `${timestamp}`,
      'tickfan-reason': 'rejected: HTTP 422',
    });
    assert.deepEqual(receiver.requests.map(({ value }) => value), ['bad', '', 'good']);
    assert.equal(await relay.metric('tickfan_relay_dead_letters_total', { reason: 'rejected' }), 2);
  },

  async 'a record is not committed before the dlq has it'(t, kafka) {
    const later = await kafka.laterTopic();
    const keys = { dlq: later.name, 'kafka.message.timeout.ms': 500, 'kafka.topic.metadata.refresh.interval.ms': 500 };
    const { topic, relay, produce } = await setUp(t, kafka, { answer: ({ key }) => (key === 'bad' ? 400 : 204), keys });
    await produce(['good', 'bad', 'good'].map((key) => ({ key, value: key })));
    await relay.waitForLog(/:0:1 cannot be written to the dlq/);
    await relay.waitForMetric('tickfan_relay_stuck_records', {}, 1);
    await waitForEqual(() => kafka.committed(groupOf(topic), topic), [1]);
    await later.create();
    await waitForCommit(kafka, topic);
    assert.equal((await kafka.consume(later.name))[0].key, 'bad');
  },

  async 'a record that keeps failing while others succeed is dead-lettered as stuck'(t, kafka) {
    const answer = ({ value }) => (value === 'poison' ? 500 : 204);
    const { dead, receiver, relay, produce } = await setUp(t, kafka, { answer, dlq: true, keys: { stuck_after: '500ms' } });
    await produce([{ key: 'a', value: 'poison' }, { key: 'a', value: 'behind' }]);
    await waitFor(async () => {
      await produce({ key: 'b', value: 'other' });
      return receiver.values().includes('behind');
    }, 'the record behind the stuck one');
    assert.deepEqual((await kafka.consume(dead)).map(({ headers }) => headers['tickfan-reason']), ['stuck: HTTP 500']);
    await relay.waitForLog(/:0:0 was stuck and went to the dlq/);
    await relay.waitForMetric('tickfan_relay_dead_letters_total', { reason: 'stuck' }, 1);
  },

  async 'a sink that is down pauses the relay, which reports its lag and dead-letters nothing'(t, kafka) {
    const keys = { stuck_after: '100ms', buffer: '64KB' };
    const { topic, dead, receiver, relay, produce } = await setUp(t, kafka, { answer: () => 503, dlq: true, keys });
    const records = numbered(600, 20, 500);
    await produce(records.slice(0, 400));
    await relay.waitForMetric('tickfan_relay_paused_partitions', {}, 1);
    await produce(records.slice(400));
    await relay.waitForMetric('tickfan_relay_lag', {}, 600);
    assert.ok(await relay.metric('tickfan_relay_buffered_bytes') < 128 * 1024);
    assert.equal(await relay.metric('tickfan_relay_sink_up'), 0);
    assert.equal((await relay.admin.get('/readyz')).status, 503);
    receiver.stop();
    await waitFor(async () => /connect/.test((await relay.status()).relays[0].last_failure), 'a refused connection');
    receiver.answer = () => 204;
    await receiver.start();
    await waitForCommit(kafka, topic);
    assertInOrder(receiver.values(), 600, 20);
    assert.deepEqual(await kafka.endOffsets(dead), [0]);
    await relay.ready();
  },

  async 'a URL that answers 404 to everything is a sink that is down, and a 404 for one key is final'(t, kafka) {
    const { topic, dead, receiver, relay, produce } = await setUp(t, kafka, { answer: () => 404, dlq: true });
    await produce(numbered(600, 20));
    await relay.waitForLog(/the sink is down \(HTTP 404\)/);
    const seen = receiver.requests.length;
    await waitFor(() => receiver.requests.length > seen + 10, 'more probes');
    const [early] = await kafka.endOffsets(dead);
    assert.ok(early <= 8, `${early} dead letters`);
    receiver.answer = ({ key }) => (key === 'unknown' ? 404 : 204);
    await produce([{ key: 'unknown', value: 'x' }]);
    await waitForCommit(kafka, topic);
    const letters = await kafka.consume(dead);
    assert.equal(letters.length + receiver.accepted.length, 601);
    assert.equal(letters.find(({ key }) => key === 'unknown').headers['tickfan-reason'], 'rejected: HTTP 404');
  },

  async 'SIGTERM finishes what was begun and commits exactly that'(t, kafka) {
    let release;
    const released = new Promise((resolve) => (release = () => resolve(204)));
    const answer = ({ value }) => (value === 'key0:3' ? released : 204);
    const { topic, receiver, relay, produce } = await setUp(t, kafka, { answer, keys: { timeout: '1m', drain: '1m' } });
    await produce(numbered(20, 2));
    await waitForEqual(() => receiver.requests.length, 14);
    await produce({ key: 'key0', value: 'left for the next' });
    relay.signal('SIGTERM');
    await relay.waitForLog(/stopping/);
    release();
    assert.deepEqual(await relay.exited(), { code: 0, signal: null });
    assertInOrder(receiver.values(), 20, 2);
    assert.deepEqual(await kafka.committed(groupOf(topic), topic), [20]);
  },

  async 'SIGTERM abandons at the deadline what does not finish'(t, kafka) {
    const answer = ({ value }) => (value === 'key0:3' ? 'hang' : 204);
    const { topic, receiver, relay, produce } = await setUp(t, kafka, { answer, keys: { timeout: '5m', drain: '200ms' } });
    await produce(numbered(20, 2));
    await waitForEqual(() => receiver.requests.length, 14);
    await relay.stop();
    assert.match(relay.log, /left 7 unfinished records/);
    assert.deepEqual(await kafka.committed(groupOf(topic), topic), [6]);
  },
};

// Side by side, since most of each case is the wait for its group to form.
test('relay to HTTP', { concurrency: 5 }, async (t) => {
  const kafka = await startKafka(t);
  await Promise.all(Object.entries(cases).map(([name, run]) => t.test(name, (sub) => run(sub, kafka))));
});
