// The harness itself: were it wrong, other tests would pass or fail for the wrong reason.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import http from 'node:http';
import test from 'node:test';
import {
  closeServer, connectRedis, decodeTick, defer, encodeTick, Endpoint, freePort, needsRealKafka, sleep,
  startKafka, startNginx, startProxy, startRedis, waitFor,
} from '../support/index.js';

async function startEventServer(t) {
  const endpoint = new Endpoint({ port: await freePort() });
  const responses = [];
  const server = http.createServer((_request, response) => responses.push(response) && response.flushHeaders());
  await once(server.listen(endpoint.port, '127.0.0.1'), 'listening');
  defer(t, () => closeServer(server));
  const send = (data) => responses.at(-1).write(`id: 1\ndata: ${JSON.stringify({ stream: 's', data })}\n\n`);
  return Object.assign(endpoint, { send });
}

test('the proxy delays what it freezes and loses what it black-holes', async (t) => {
  const server = await startEventServer(t);
  const proxy = await startProxy(t, server);
  const reader = await proxy.stream('/');
  for (const [count, hold] of ['freeze', 'buffer'].entries()) {
    proxy[hold]();
    server.send({ A: { [hold]: 1, freeze: null } });
    await sleep(50);
    assert.equal(reader.frames.length, count);
    proxy.restore();
    await reader.next();
  }
  proxy.blackhole();
  server.send({ B: { last: 2 } });
  await sleep(50);
  proxy.cut();
  await reader.untilEnd();
  assert.deepEqual(reader.state, { A: { buffer: 1 } });
});

test('Redis carries bytes, and keeps data over a kill when asked to', async (t) => {
  const redis = await startRedis(t, { password: 'p@ss', persist: true });
  const subscriber = await connectRedis(t, redis);
  await subscriber.subscribe('ticks');
  await redis.publish('ticks', encodeTick({ symbol: 'A', bid_size: 0 }));
  const { payload } = await waitFor(() => subscriber.messages[0]);
  assert.deepEqual(decodeTick(payload), { symbol: 'A', bid_size: 0 });
  await redis.xadd('log', { value: 'x' }, '1-1');
  await redis.stop();
  await redis.start();
  assert.deepEqual(await redis.command('XRANGE', 'log', '-', '+'), [['1-1', ['value', 'x']]]);
});

test('nginx asks a stream to come back while no replica answers', async (t) => {
  const nginx = await startNginx(t, new Endpoint({ port: await freePort() }));
  const reader = await nginx.stream('/prices/stream?token=SECRET');
  assert.equal(reader.status, 200);
  assert.equal(reader.headers['content-type'], 'text/event-stream');
  assert.equal((await reader.next('bye')).retry_ms, reader.events[0].retry);
  await waitFor(() => nginx.logs().includes('/prices/stream'));
  assert.doesNotMatch(nginx.logs(), /SECRET/);
});

test('Kafka keeps keys, headers, tombstones and empty values over a restart', async (t) => {
  const kafka = await startKafka(t);
  const topic = await kafka.topic({ partitions: 2 });
  const records = [
    { key: 'a', value: Buffer.from([0, 255]), partition: 1, headers: { trace: 'x' } },
    { key: 'a', value: null, partition: 1, headers: {} },
    { key: null, value: Buffer.alloc(0), partition: 1, headers: {} },
  ];
  await kafka.produce(topic, records.slice(0, 2));
  await kafka.kill();
  await kafka.start();
  await kafka.produce(topic, records[2]);
  const read = await kafka.consume(topic);
  assert.deepEqual(read.map(({ offset, timestamp, ...record }) => record), records);
  assert.deepEqual(await kafka.endOffsets(topic), [0, 3]);
  assert.ok((await kafka.committed('nobody', topic)).every((offset) => offset < 0));
});

test('real Kafka grows, compacts and truncates topics', needsRealKafka, async (t) => {
  const kafka = await startKafka(t);
  const [plain, compacted] = [await kafka.topic(), await kafka.topic({ compact: true })];
  await kafka.growTopic(plain, 3);
  await kafka.produce(plain, ['a', 'b'].map((value) => ({ value, partition: 2 })));
  await kafka.deleteRecords(plain, 2, 1);
  assert.deepEqual((await kafka.consume(plain)).map(({ value }) => String(value)), ['b']);
  await waitFor(async () => {
    await kafka.produce(compacted, { key: 'k', value: 'v' });
    return (await kafka.consume(compacted))[0].offset > 0;
  }, 'compaction');
});
