// Limits of docs/limits.md, at them and just past them, on a daemon whose memory is capped. Those
// that are missing here are tested with their own part.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { generateKeyPairSync } from 'node:crypto';
import http from 'node:http';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import {
  closeServer, defer, releaseBinary, runTickfan, startRedis, startTickfan, tempDir, waitFor, waitForEqual,
} from '../support/index.js';
import { SECRET, signToken } from '../support/tokens.js';

const [KB, MB] = [1 << 10, 1 << 20];
const CAPPED = { binary: releaseBinary, wrapper: ['prlimit', `--data=${768 * MB}`] };

const names = (count, stem = 'n') => Array.from({ length: count }, (_, index) => `${stem}${index}`);
const lines = (count, line) => names(count).map(line).join('\n');

async function serve(t) {
  const redis = await startRedis(t, { args: ['--client-output-buffer-limit', 'pubsub 0 0 0'] });
  const source = (name) => `[source ${name}]\nstream = ${name}\nredis = ${redis.url}\nchannels = ${name}\nformat = json`;
  const config = `
    [auth]
    secret = ${SECRET}
    [stream prices]
    lat = lat
    lon = lon
    ${source('prices')}
    [stream orders]
    kind = log
    access = owner
    ${source('orders')}
    owner = user
    ${lines(17, (name) => `[stream ${name}]\n${source(name)}`)}
  `;
  const daemon = await startTickfan(t, config, CAPPED);
  return { daemon, redis };
}

/** A socket that has sent `text`. What it gets collects in `answer`. */
async function send(t, endpoint, text) {
  const socket = Object.assign(endpoint.connect(), { answer: '' });
  defer(t, () => socket.destroy());
  await once(socket, 'connect');
  socket.on('data', (bytes) => (socket.answer += bytes)).write(text);
  return socket;
}

describe('limits', { concurrency: true, timeout: 180_000 }, () => {
  test('of a view', async (t) => {
    const { daemon } = await serve(t);
    const views = [
      [10_000, (count) => ({ symbols: names(count) })],
      [100, (count) => ({ prefix: names(count) })],
      [1024, (count) => ({ fields: names(count) })],
      [256, (length) => ({ symbols: ['x'.repeat(length)] })],
      [60_000, (ms) => ({ interval: `${ms}ms` })],
      [20_000, (count) => ({ bbox: '0,0,1,1', max_points: count })],
      [128, (count) => Object.fromEntries(names(count).map((name) => [name, '1']))],
      [16, (count) => ({ streams: names(count) }), '/poll'],
    ];
    for (const [limit, view, path = '/prices/poll'] of views) {
      const [at, past] = [await daemon.post(path, view(limit)), await daemon.post(path, view(limit + 1))];
      assert.deepEqual([at.status, past.status], [200, 400], `${view}: ${at.text}${past.text}`);
    }
    const { json } = await daemon.get(`/prices/poll?cursor=${'A'.repeat(8 * KB + 1)}`);
    assert.equal(json.events[0].data.snapshot, true);
  });

  test('of a token, and of an owner\'s consumers', async (t) => {
    const { daemon, redis } = await serve(t);
    const statusWith = async (padding) => (await daemon.get('/orders/poll', { token: await signToken({ sub: 'ann', pad: 'x'.repeat(padding) }) })).status;
    assert.deepEqual([await statusWith(12_150), await statusWith(12_250)], [200, 401]);

    const token = await signToken({ sub: 'ann' });
    const unacked = async (consumer) => {
      const { json } = await daemon.get(`/orders/poll?consumer=${consumer}`, { token });
      return { cursor: json.cursor, count: json.events.flatMap(({ data }) => data.events ?? []).length };
    };
    await redis.publish('orders', '{"user":"ann","symbol":"A","quantity":1}');
    await waitFor(async () => (await unacked('n0')).count === 1);
    for (const [index, consumer] of names(33).entries()) {
      if (index === 32) assert.equal((await unacked('n0')).count, 0);
      const { cursor } = await unacked(consumer);
      assert.equal((await daemon.post('/orders/ack', { consumer, cursor }, { token })).status, 204);
    }
    assert.deepEqual([(await unacked('n0')).count, (await unacked('n1')).count], [1, 0]);
  });

  test('of a message', async (t) => {
    const { daemon, redis } = await serve(t);
    const padded = (symbol, size) => `{"symbol":"${symbol}","last":1}`.padEnd(size);
    const messages = [
      padded('AT', 16 * MB),
      padded('PAST', 16 * MB + 1),
      `{"symbol":"OBJECTS","a":[${'{},'.repeat(5_000_000)}{}]}`,
      '['.repeat(MB),
      padded('AFTER', 0),
    ];
    for (const message of messages) await redis.publish('prices', message);
    await waitForEqual(() => daemon.snapshot(), { AT: { last: 1 }, AFTER: { last: 1 } });
    assert.equal(await daemon.metric('tickfan_ingest_errors_total', { reason: 'too_large' }), 2);
    assert.equal(await daemon.metric('tickfan_ingest_errors_total', { reason: 'too_deep' }), 1);
  });

  test('of what is fetched', async (t) => {
    const api = http.createServer(({ url }, response) => response.end('{"symbol":"A","last":1}'.padEnd(Number(url.slice(1)))));
    await once(api.listen(0, '127.0.0.1'), 'listening');
    defer(t, () => closeServer(api));
    const loaded = (name, size) => `
      [stream ${name}]
      [source ${name}]
      stream = ${name}
      format = json
      required = no
      load = http://127.0.0.1:${api.address().port}/${size}`;
    const daemon = await startTickfan(t, loaded('at', 16 * MB) + loaded('past', 16 * MB + 1), CAPPED);
    await waitForEqual(() => daemon.snapshot('at'), { A: { last: 1 } });
    await daemon.waitForMetric('tickfan_ingest_errors_total', { source: 'past', reason: 'load_failed' }, (count) => count > 0);
    assert.equal(await daemon.metric('tickfan_keys', { stream: 'past' }), 0);
  });

  test('of unfinished requests together', async (t) => {
    const { daemon } = await serve(t);
    const start = `POST /prices/poll HTTP/1.1\r\nHost: a\r\nContent-Length: ${256 * KB}\r\n\r\n${' '.repeat(250 * KB)}`;
    const sockets = await Promise.all(names(600).map(() => send(t, daemon, start)));
    await waitFor(() => sockets.filter(({ answer }) => answer.startsWith('HTTP/1.1 429')).length >= 600 - (64 * KB) / 250);
    assert.equal((await daemon.get('/prices/poll')).status, 200);
    assert.ok(daemon.usage().peakBytes < 128 * MB, `peak ${daemon.usage().peakBytes}`);
  });

  test('of admin connections', async (t) => {
    const { daemon } = await serve(t);
    await Promise.all(names(33).map(() => send(t, daemon.admin, 'GET /met')));
    assert.equal((await daemon.admin.get('/healthz')).status, 200);
    assert.ok((await daemon.metric('tickfan_connections', { listener: 'admin' })) <= 32);
    assert.ok((await daemon.metric('tickfan_connections_evicted_total', { listener: 'admin' })) >= 1);
  });

  test('of time on a connection', async (t) => {
    const { daemon } = await serve(t);
    const started = performance.now();
    const closes = ['GET /pri', 'GET /prices/poll HTTP/1.1\r\nHost: a\r\n\r\n'].map(async (text) => {
      const socket = await send(t, daemon, text);
      await once(socket, 'close');
      return { status: socket.answer.split(' ')[1], seconds: (performance.now() - started) / 1000 };
    });
    const [dawdler, idler] = await Promise.all(closes);
    assert.deepEqual([dawdler.status, idler.status], ['408', '200']);
    assert.ok(dawdler.seconds >= 9.9 && idler.seconds >= 74.9, `closed early: ${dawdler.seconds}, ${idler.seconds}`);
  });

  test('of a config', async (t) => {
    const source = (name, stream = 'n0') => `[source ${name}]\nstream = ${stream}\nredis = redis://127.0.0.1\nchannels = a\n`;
    const base = `[stream n0]\n${source('base')}`;
    const pem = () => generateKeyPairSync('ed25519').publicKey.export({ type: 'spki', format: 'pem' });
    const cases = [
      [MB, (size) => `${base}${`#${'x'.repeat(998)}\n`.repeat(1040)}#`.padEnd(size, 'x')],
      [20_000, (count) => `${base}${'\n'.repeat(count - 6)}#`],
      [64 * KB, (length) => `${base}${'#'.repeat(length)}`],
      [32, (count) => lines(count, (name) => `[stream ${name}]\n${source(name, name)}`)],
      [64, (count) => `[stream n0]\n${lines(count, (name) => source(name))}`],
      [32, (count) => lines(count, (name) => `[relay ${name}]\nkafka = 127.0.0.1:9092\ntopics = a\nhttp = http://127.0.0.1/`)],
      [40, (length) => `${base}${source('x'.repeat(length))}`],
      [2048, (count) => `${base}${'where = last\n'.repeat(count - 3)}`],
      [1024, (count) => `${base}patterns = ${names(count)}`],
      [256, (count) => `[stream n0]\n[source a]\nstream = n0\nkafka = 127.0.0.1:9092\ntopics = ${names(count)}`],
      [64, () => `${base}[auth]\npublic_key = keys.pem`, (count) => lines(count, pem)],
    ];
    for (const [limit, config, keys = () => ''] of cases) {
      const check = (size) => runTickfan(['check', '-c', join(tempDir(t, { 'a.ini': config(size), 'keys.pem': keys(size) }), 'a.ini')]);
      const [at, past] = [await check(limit), await check(limit + 1)];
      assert.deepEqual([at.code, past.code], [0, 2], `${config}: ${at.stderr}${past.stderr}`);
    }
  });
});
