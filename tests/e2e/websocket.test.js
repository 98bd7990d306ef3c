import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import { startNginx, waitForEqual } from '../support/index.js';
import { signToken } from '../support/tokens.js';
import { openRaw, openWebSocket, startPrices } from './serving.js';

const handshake = {
  Connection: 'Upgrade',
  Upgrade: 'websocket',
  'Sec-WebSocket-Version': '13',
  'Sec-WebSocket-Key': 'dGhlIHNhbXBsZSBub25jZQ==',
};
const viewOf = (...symbols) => JSON.stringify({ view: { symbols } });
const untilState = (socket, state) => waitForEqual(() => socket.state, state);

test('WebSocket', async (t) => {
  const { daemon, feed, publish } = await startPrices(t, { server: 'origins = https://app.example' });
  const [A, B] = [{ last: 1 }, { last: 2 }];
  await feed({ symbol: 'A', ...A }, { symbol: 'B', ...B });
  const open = async (t, options) => {
    const socket = await openWebSocket(t, daemon, '/prices/stream?symbols=A', options);
    await socket.next('hello');
    return socket;
  };

  await t.test('sends the events of SSE as messages, and resumes from their ids', async (t) => {
    const socket = await openWebSocket(t, daemon, '/prices/stream?symbols=C');
    await publish({ symbol: 'C', last: 3, bid: 1 });
    await untilState(socket, { C: { last: 3, bid: 1 } });
    assert.equal(socket.events[0].event, 'hello');
    await feed({ symbol: 'C', last: 4 });
    const { id } = socket.events.find(({ data }) => data.data?.C);
    const resumed = await daemon.stream(`/prices/stream?symbols=C&cursor=${id}`);
    assert.deepEqual((await resumed.next()).data, { C: { last: 4 } });
  });

  await t.test('changes its view in place, and keeps it after a message that is refused', async (t) => {
    const socket = await open(t);
    socket.send(viewOf('B', 'D'));
    assert.deepEqual((await socket.next('hello')).unknown, ['D']);
    await untilState(socket, { B });
    for (const text of ['', 'junk', '[]', '{}', '{"view":1}', '{"token":""}', '{"view":{"symbol":"A"}}']) {
      socket.send(text);
      assert.ok((await socket.next('error')).message, text);
    }
    await publish({ symbol: 'D', last: 5 });
    await untilState(socket, { B, D: { last: 5 } });
  });

  await t.test('takes a new token of the same subject, with its grants', async (t) => {
    const grant = (sub, ...symbols) => signToken({ sub, tickfan: { prices: { symbols } } });
    const socket = await open(t, { protocols: ['tickfan', `tickfan.token.${await grant('u', 'A')}`] });
    assert.equal(socket.protocol, 'tickfan');
    socket.send(viewOf('A', 'B'));
    await socket.next('hello');
    await untilState(socket, { A });
    for (const [token, error] of [
      [await grant('other', 'B'), 'other_subject'],
      [await signToken({ sub: 'u', exp: 1 }), 'token_expired'],
      ['junk', 'bad_token'],
    ]) {
      socket.send(JSON.stringify({ token }));
      assert.equal((await socket.next('error')).error, error);
    }
    socket.send(JSON.stringify({ token: await grant('u', 'B') }));
    await untilState(socket, { B });
  });

  await t.test('outlives its first token only if that is replaced', async (t) => {
    const headers = { Authorization: `Bearer ${await signToken({ sub: 'u', exp: Math.ceil(Date.now() / 1000) + 2 })}` };
    const [renewed, lapsed] = await Promise.all([open(t, { headers }), open(t, { headers })]);
    renewed.send(JSON.stringify({ token: await signToken({ sub: 'u' }) }));
    assert.equal((await lapsed.next('bye')).reason, 'token_expired');
    await lapsed.untilClosed();
    renewed.send(viewOf('B'));
    await untilState(renewed, { B });
    const late = await openWebSocket(t, daemon, '/prices/stream', { headers });
    await late.untilClosed();
    assert.deepEqual(late.events.map(({ event }) => event), ['bye']);
  });

  await t.test('joins fragments, answering a ping between them', async (t) => {
    const socket = await open(t);
    const bytes = Buffer.from(viewOf('B', '\u0641'));
    const cut = bytes.length - 5;
    socket.send(bytes.subarray(0, cut), { binary: false, fin: false });
    socket.ping('still there?');
    assert.equal(String((await once(socket, 'pong'))[0]), 'still there?');
    socket.pong('unasked');
    socket.send('', { fin: false });
    socket.send(bytes.subarray(cut), { binary: false });
    assert.deepEqual((await socket.next('hello')).unknown, ['\u0641']);
  });

  await t.test('takes a message that spans many reads', async (t) => {
    const socket = await open(t);
    socket.send(viewOf('B').padEnd(256 * 1024));
    await untilState(socket, { B });
  });

  await t.test('reads a frame that came with the handshake', async (t) => {
    const lines = Object.entries({ Host: 'h', ...handshake }).map(([name, value]) => `${name}: ${value}\r\n`);
    const frame = Buffer.from([0x81, 0x80 | viewOf('B').length, 0, 0, 0, 0, ...Buffer.from(viewOf('B'))]);
    const head = Buffer.from(`GET /prices/stream?symbols=A HTTP/1.1\r\n${lines.join('')}\r\n`);
    await openRaw(t, daemon, Buffer.concat([head, frame])).until(/"B":\{"last":2\}/);
  });

  await t.test('closes with the code that says why', async (t) => {
    for (const [code, act] of [
      [1000, (socket) => socket.close()],
      [4001, (socket) => socket.close(4001, 'done')],
      [1002, (socket) => socket.send('{}', { mask: false })],
      [1003, (socket) => socket.send(Buffer.from('{}'))],
      [1007, (socket) => socket.send(Buffer.from([0xff]), { binary: false })],
      [1008, (socket) => Array.from({ length: 1000 }, () => socket.send('{}'))],
      [1008, (socket) => Array.from({ length: 5000 }, () => socket.ping())],
      [1009, (socket) => socket.send(' '.repeat(256 * 1024 + 1))],
    ]) {
      const socket = await open(t);
      act(socket);
      assert.equal(await socket.untilClosed(), code, String(act));
    }
    assert.equal(await daemon.metric('tickfan_disconnects_total', { reason: 'protocol_error' }), 6);
    (await open(t)).terminate();
    await daemon.waitForMetric('tickfan_clients', { transport: 'websocket' }, 0);
  });

  await t.test('refuses a foreign origin and a faulty handshake', async (t) => {
    await open(t, { origin: 'https://app.example' });
    await open(t, { origin: daemon.url });
    for (const [change, status] of [
      [{ Origin: 'https://other.example' }, 403],
      [{ 'Sec-WebSocket-Version': '8' }, 426],
      [{ 'Sec-WebSocket-Key': 'short' }, 400],
      [{ Connection: 'close' }, 400],
      [{ Authorization: 'Bearer junk' }, 401],
    ]) {
      assert.equal((await daemon.get('/prices/stream', { headers: { ...handshake, ...change } })).status, status);
    }
  });
});

test('WebSocket passes through nginx, and says bye at shutdown', async (t) => {
  const { daemon, feed } = await startPrices(t, {}, { unix: true });
  const nginx = await startNginx(t, daemon);
  await feed({ symbol: 'A', last: 1 });
  const socket = await openWebSocket(t, nginx, '/prices/stream', { origin: nginx.url });
  await untilState(socket, { A: { last: 1 } });
  await daemon.stop();
  assert.equal((await socket.next('bye')).reason, 'draining');
  assert.notEqual(await socket.untilClosed(), 1006);
});
