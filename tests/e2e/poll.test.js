import assert from 'node:assert/strict';
import http from 'node:http';
import { test } from 'node:test';
import { defer, freePort, mergePatch, startNginx } from '../support/index.js';
import { signToken } from '../support/tokens.js';
import { manyTicks, startPrices } from './serving.js';

const framesOf = ({ events }) => events.filter(({ event }) => event === 'message').map(({ data }) => data);

test('polls', async (t) => {
  const down = `redis://127.0.0.1:${await freePort()}`;
  const more = `[stream fx]\n[source fx]\nstream = fx\nredis = ${down}\nchannels = fx\nrequired = no`;
  const { daemon, feed } = await startPrices(t, { more }, { unix: true });
  const agent = new http.Agent({ keepAlive: true, maxSockets: 1 });
  defer(t, () => agent.destroy());
  const poll = async (query, options) => (await daemon.get(`/prices/poll?${query}`, { agent, ...options })).json;
  await feed({ symbol: 'A', last: 1, bid: 1 });

  await t.test('give a snapshot, then what changed, then nothing, on one connection', async () => {
    const first = await poll('symbols=A');
    assert.deepEqual(first.events.map(({ event, data }) => [event, data.snapshot, data.data]), [['message', true, { A: { last: 1, bid: 1 } }]]);
    const socket = Object.values(agent.freeSockets)[0][0];
    await feed({ symbol: 'A', last: 2 });
    const second = await poll(`symbols=A&cursor=${first.cursor}`);
    assert.deepEqual(framesOf(second).map(({ data }) => data), [{ A: { last: 2 } }]);
    assert.deepEqual((await poll('', { body: { symbols: ['A'], cursor: second.cursor } })).events, []);
    assert.equal(Object.values(agent.freeSockets)[0][0], socket);
    assert.equal(await daemon.metric('tickfan_polls_total'), 3);
    assert.equal(await daemon.metric('tickfan_clients'), 0);
  });

  await t.test('of an active view are told to return in about 2 s, each a little otherwise', async () => {
    const delays = [];
    for (let last = 10, cursor = ''; last < 20; last++) {
      await feed({ symbol: 'A', last });
      const answer = await poll(`symbols=A&cursor=${cursor}`);
      cursor = answer.cursor;
      delays.push(answer.next_poll_ms);
    }
    assert.ok(delays.every((delay) => delay >= 1800 && delay <= 2200), String(delays));
    assert.ok(new Set(delays).size > 1);
  });

  await t.test('share cursors with streams', async () => {
    const { cursor } = await poll('symbols=A');
    const stream = await daemon.stream(`/prices/stream?symbols=A&cursor=${cursor}`);
    assert.equal((await stream.next('hello')).resumed, true);
  });

  await t.test('carry several streams, and say which feed is stale', async () => {
    const { json } = await daemon.get('/poll?streams=prices,fx&prices.symbols=A');
    assert.deepEqual(framesOf(json).map(({ stream }) => stream).sort(), ['fx', 'prices']);
    const feeds = json.events.filter(({ event }) => event === 'feed').map(({ data }) => [data.stream, data.state]);
    assert.deepEqual(feeds, [['fx', 'stale']]);
  });

  await t.test('with an expired token get a 200 with bye, and keep their cursor', async () => {
    const token = await signToken({ sub: 'u', exp: 1 });
    const { status, json } = await daemon.get('/prices/poll?cursor=held', { token });
    assert.deepEqual([status, json.cursor], [200, 'held']);
    assert.deepEqual(json.events.map(({ event, data }) => [event, data.reason]), [['bye', 'token_expired']]);
  });

  await t.test('of a large table end equal to it, also through nginx', async (t) => {
    await feed(...manyTicks(3000, { last: 1.25, status: 'x'.repeat(100) }));
    const table = await daemon.snapshot();
    for (const endpoint of [daemon, await startNginx(t, daemon)]) {
      const frames = framesOf((await endpoint.get('/prices/poll')).json);
      assert.deepEqual(frames.reduce((state, { data }) => mergePatch(state, data), {}), table);
    }
  });
});
