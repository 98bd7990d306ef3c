// What the tests of `tickfan relay` share.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import http from 'node:http';
import net from 'node:net';
import { freePort } from './ports.js';
import { closeServer, defer } from './scope.js';
import { startTickfan } from './tickfan.js';
import { waitFor, waitForEqual } from './wait.js';

export const groupOf = (topic) => `relay-of-${topic}`;

/** One relay of `topic`; `keys` are the other lines of its section. */
export function startRelay(t, kafka, topic, keys, options) {
  const all = { kafka: kafka.brokers, topics: topic, group: groupOf(topic), retry_min: '2ms', retry_max: '200ms', ...keys };
  const lines = Object.entries(all).map(([key, value]) => `${key} = ${value}`);
  return startTickfan(t, `[relay test]\n${lines.join('\n')}\n`, { command: 'relay', ...options });
}

/**
 * An HTTP service. `answer(request)` gives a status, [status, headers], 'cut' or 'hang', or a
 * promise of one; `requests` has all that came, and `accepted` those answered with a 2xx.
 */
export async function startReceiver(t, answer = () => 204) {
  const port = await freePort();
  const receiver = { port, url: `http://127.0.0.1:${port}/events`, answer, requests: [], accepted: [], connections: 0 };
  const reply = async (incoming, response, body) => {
    const { headers } = incoming;
    const request = { headers, body, value: body.toString(), key: headers['tickfan-key'], at: performance.now() };
    receiver.requests.push(request);
    const [status, extra] = [await receiver.answer(request)].flat();
    if (status < 300) receiver.accepted.push(request);
    if (status === 'cut') incoming.socket.destroy();
    else if (status !== 'hang') response.writeHead(status, extra).end();
  };
  const server = http.createServer((incoming, response) => {
    const chunks = [];
    incoming.on('data', (chunk) => chunks.push(chunk)).on('end', () => reply(incoming, response, Buffer.concat(chunks)));
  });
  server.on('connection', () => receiver.connections++);
  receiver.start = () => once(server.listen(port, '127.0.0.1'), 'listening');
  receiver.stop = () => closeServer(server);
  receiver.values = () => receiver.accepted.map(({ value }) => value);
  await receiver.start();
  defer(t, receiver.stop);
  return receiver;
}

/**
 * A way to a port on which the first connection stops being read at `word`, so that the rest stays
 * in the sender's kernel. `heal()` reads on, and gives the number of bytes that it ever carried.
 */
export async function startStalledPath(t, target, word = 'POST') {
  const sockets = [];
  let stalled;
  const server = net.createServer((client) => {
    const onward = net.connect(target, '127.0.0.1');
    for (const socket of [client, onward]) sockets.push(socket.on('error', () => {}));
    onward.on('data', (bytes) => client.write(bytes));
    client.on('data', (bytes) => {
      if (!stalled && bytes.includes(word)) stalled = client.pause();
      if (stalled !== client) onward.write(bytes);
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  defer(t, () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  const heal = async () => {
    stalled.resume();
    await waitFor(() => stalled.destroyed, 'the end of the stalled connection');
    return stalled.bytesRead;
  };
  return { port: server.address().port, heal };
}

/** An answer that fails this share of the requests, in every passing way but a timeout. */
export function failing(share) {
  const ways = [500, 502, 503, 408, 429, 503, 500, 'cut'];
  let state = 1;
  const random = () => (state = (state * 48271) % 2147483647) / 2147483647;
  return () => (random() < share ? ways[Math.floor(random() * ways.length)] : 204);
}

/** Records whose values, "KEY:N", count up from 0 within each key. */
export function numbered(count, keys, padding = 0) {
  return Array.from({ length: count }, (_, i) => {
    const key = `key${i % keys}`;
    return { key, value: `${key}:${Math.floor(i / keys)}`.padEnd(padding) };
  });
}

/**
 * Checks the values of numbered(count, keys) one by one, and returns how many were repeats. With
 * `repeats` a key may step back, but it may never skip ahead, and must end on its last record.
 */
export function assertInOrder(values, count, keys, { repeats = false } = {}) {
  const next = new Map();
  for (const value of values) {
    const [key, number] = value.split(':');
    const due = next.get(key) ?? 0;
    assert.ok(repeats ? Number(number) <= due : Number(number) === due, `${value.trim()} came when ${due} was due`);
    next.set(key, Number(number) + 1);
  }
  assert.equal(next.size, keys);
  for (const [key, reached] of next) assert.equal(reached, count / keys, `${key} is not complete`);
  return values.length - count;
}

export async function waitForCommit(kafka, topic, { group = groupOf(topic), timeout = 60_000 } = {}) {
  const ends = await kafka.endOffsets(topic);
  await waitForEqual(() => kafka.committed(group, topic), ends, { timeout });
}

/** A Redis Stream's entries as objects. */
export async function readStream(redis, name) {
  const entries = await redis.command('XRANGE', name, '-', '+');
  return entries.map(([, words]) => Object.fromEntries(words.flatMap((word, i) => (i % 2 ? [] : [[word, words[i + 1]]]))));
}
