// Limits of docs/limits.md on keys, schemas, fetches and files, at them and just past them.
import assert from 'node:assert/strict';
import { createPublicKey, generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { appendFileSync, statSync, truncateSync } from 'node:fs';
import http from 'node:http';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { SignJWT } from 'jose';
import {
  closeServer, defer, mustRun, releaseBinary, runTickfan, startRedis, startTickfan, tempDir, waitFor,
} from '../support/index.js';

const [KB, MB] = [1 << 10, 1 << 20];
const CAPPED = { binary: releaseBinary, wrapper: ['prlimit', `--data=${768 * MB}`] };

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const pairs = times(65, () => generateKeyPairSync('ed25519'));
const jwks = (count) => JSON.stringify({ keys: pairs.slice(0, count).map(({ publicKey }) => publicKey.export({ format: 'jwk' })) });
const signWith = (index) => new SignJWT({ sub: 'ann' }).setProtectedHeader({ alg: 'EdDSA' }).setExpirationTime('1h').sign(pairs[index].privateKey);
const config = (lines, url = 'redis://127.0.0.1') => `[stream s]\n[source s]\nstream = s\nredis = ${url}\nchannels = s\n${lines}\n`;

/** Gives the URL of a server that answers with `body`, or without one never. */
async function serveText(t, body) {
  const server = http.createServer((_, response) => body && response.end(body));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  defer(t, () => closeServer(server));
  return `http://127.0.0.1:${server.address().port}/`;
}

async function serve(t, lines) {
  const redis = await startRedis(t);
  return { redis, daemon: await startTickfan(t, config(lines, redis.url), { ...CAPPED, wait: 'alive' }) };
}

/** `check(size)` runs the binary. Past the limit it must fail with `message`. */
async function assertEdge(limit, check, message) {
  const [at, past] = [await check(limit), await check(limit + 1)];
  assert.equal(at.code, 0, at.stderr);
  assert.notEqual(past.code, 0);
  assert.match(past.stderr, message);
}

/** A folder with a.desc, and an a.ini that uses its message A. */
async function compileSchema(t, types) {
  const dir = tempDir(t, { 'a.proto': `syntax = "proto3"; ${types}`, 'a.ini': config('schema = a.desc\nmessage = A\nfield.last = f0') });
  await mustRun('protoc', ['-o', 'a.desc', 'a.proto'], { cwd: dir });
  return dir;
}

const wideType = (fields) => `message A { string symbol = 1; ${times(fields - 1, (index) => `int32 f${index} = ${index + 2};`).join(' ')} }`;

/** Protobuf passes over a field that it does not know: here number 15, with a length of 4 bytes. */
function padProtobuf(path, size) {
  const length = size - statSync(path).size - 5;
  appendFileSync(path, Buffer.from([0x7a, ...times(4, (index) => ((length >> (7 * index)) & 0x7f) | (index < 3 ? 0x80 : 0))]));
  truncateSync(path, size);
}

const checkIn = (dir) => runTickfan(['check', '-c', join(dir, 'a.ini')]);

describe('limits', { concurrency: true, timeout: 180_000 }, () => {
  test('of a descriptor set', async (t) => {
    await assertEdge(4096, async (count) => checkIn(await compileSchema(t, wideType(count))), /more than 4096 fields/);
    await assertEdge(16 * MB, async (size) => {
      const dir = await compileSchema(t, wideType(2));
      padProtobuf(join(dir, 'a.desc'), size);
      return checkIn(dir);
    }, /larger than 16 MB/);
  });

  test('of a key file', async (t) => {
    const checkKey = (text) => checkIn(tempDir(t, { 'a.ini': config('[auth]\npublic_key = key.pem'), 'key.pem': text }));
    const rsa = (bits) => {
      const modulus = Buffer.from(((1n << BigInt(bits)) - 1n).toString(16).padStart(2 * Math.ceil(bits / 8), '0'), 'hex');
      const key = { kty: 'RSA', e: 'AQAB', n: modulus.toString('base64url') };
      return createPublicKey({ key, format: 'jwk' }).export({ type: 'spki', format: 'pem' });
    };
    await assertEdge(8192, (bits) => checkKey(rsa(bits)), /this one has 8193/);
    await assertEdge(0, (lacking) => checkKey(rsa(2048 - lacking)), /this one has 2047/);
    await assertEdge(MB, (size) => checkKey(rsa(2048).padEnd(size, '\n')), /larger than/);
  });

  test('of a JWKS, and of the keys tried for a token with no kid', async (t) => {
    const fetchFrom = async (body) => (await serve(t, `[auth]\njwks = ${await serveText(t, body)}\nissuer = a\naudience = a`)).daemon;
    await (await fetchFrom(jwks(64).padEnd(MB))).waitForLog(/fetched jwks/);
    await (await fetchFrom(jwks(64).padEnd(MB + 1))).waitForLog(/cannot fetch jwks: .*larger than/);
    await (await fetchFrom(jwks(65))).waitForLog(/cannot fetch jwks: .*more than 64 keys/);

    const file = join(tempDir(t, { 'keys.json': jwks(9) }), 'keys.json');
    const { daemon } = await serve(t, `[auth]\njwks = ${file}`);
    const statusWith = async (index) => (await daemon.get('/s/poll', { token: await signWith(index) })).status;
    assert.deepEqual([await statusWith(7), await statusWith(8)], [200, 401]);
  });

  test('of the time for a fetch', async (t) => {
    const url = await serveText(t);
    const started = performance.now();
    const { daemon } = await serve(t, `format = json\nload = ${url}\n[auth]\njwks = ${url}\nissuer = a\naudience = a`);
    for (const [pattern, ms] of [[/cannot fetch jwks/, 5000], [/load failed/, 10_000]]) {
      await daemon.waitForLog(pattern, { timeout: 60_000 });
      assert.ok(performance.now() - started >= ms, `${pattern} came early`);
    }
  });

  // In protobuf, since as much JSON would pass the limit on memory first.
  test('of the events in one message', async (t) => {
    const dir = await compileSchema(t, 'message A { repeated B all = 1; } message B { int32 v = 1; }');
    const redis = await startRedis(t);
    const source = config(`schema = ${dir}/a.desc\nmessage = A\nrecords = all`, redis.url);
    const daemon = await startTickfan(t, source.replace('[stream s]', '$&\nkind = log'), CAPPED);
    const event = Buffer.from([0x0a, 2, 0x08, 1]);
    await redis.publish('s', Buffer.alloc((MB + 1) * event.length, event));
    const errors = (reason) => daemon.metric('tickfan_ingest_errors_total', { reason });
    await waitFor(() => daemon.metric('tickfan_ingest_errors_total'));
    assert.deepEqual([await errors('too_many_events'), await errors('too_large')], [1, 0]);
    await daemon.waitForMetric('tickfan_log_events', {}, 10_000);
  });

  test('of what the commands read', async (t) => {
    const redis = await startRedis(t);
    const publish = (size) => runTickfan(['publish', '--redis', redis.url, '--channel', 's'], { input: `${'{"symbol":"A","last":1}'.padEnd(size)}\n` });
    await assertEdge(64 * KB, publish, /longer than/);

    const dir = tempDir(t, { 'a.ini': config(''), input: '' });
    truncateSync(join(dir, 'input'), 256 * MB + 1);
    const { code, stderr } = await runTickfan(['decode', '-c', join(dir, 'a.ini'), join(dir, 'input')], { binary: releaseBinary });
    assert.notEqual(code, 0);
    assert.match(stderr, /256 MB/);
  });
});
