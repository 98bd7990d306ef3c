import assert from 'node:assert/strict';
import { once } from 'node:events';
import http from 'node:http';
import test from 'node:test';
import WebSocket from 'ws';
import { closeServer, defer, waitFor, waitForEqual } from '../support/index.js';
import { as, polled, startBrokerage } from './private/brokerage.js';

const quotes = (last, ...symbols) => symbols.map((symbol) => ({ symbol, last }));
const table = (last, ...symbols) => Object.fromEntries(symbols.map((symbol) => [symbol, { last }]));

async function firstFrameOverWebSocket(daemon, path, { token }) {
  const socket = new WebSocket(daemon.url.replace('http', 'ws') + path, { headers: { Authorization: `Bearer ${token}` } });
  const messages = [];
  socket.on('message', (text) => messages.push(JSON.parse(text)));
  const { data } = await waitFor(() => messages.find(({ event }) => event === 'message'));
  socket.terminate();
  return data;
}

/** What a view holds, having checked that every route and method gives the same. */
async function onEveryRoute(daemon, name, view, user) {
  const query = (prefix = '') => new URLSearchParams(Object.entries(view).map(([key, value]) => [prefix + key, value]));
  const records = await daemon.snapshot(name, `?${query()}`, user);
  const several = `?streams=${name}&${query(`${name}.`)}`;
  const frames = [
    (await daemon.post(`/${name}/snapshot`, view, user)).json,
    polled(await daemon.get(`/${name}/poll?${query()}`, user))[0],
    polled(await daemon.get(`/poll${several}`, user))[0],
    await (await daemon.stream(`/${name}/stream?${query()}`, user)).next(),
    await (await daemon.stream(`/${name}/stream`, { ...user, body: view })).next(),
    await (await daemon.stream(`/stream${several}`, user)).next(),
    await firstFrameOverWebSocket(daemon, `/${name}/stream?${query()}`, user),
  ];
  for (const frame of frames) assert.deepEqual(frame.data, records);
  return records;
}

test('grants', async (t) => {
  const { daemon, publish } = await startBrokerage(t);
  const all = ['AAPL', 'aapl', 'MSFT', 'EURUSD', 'EURGBP'];
  const grant = (rules) => as('alice', { tickfan: { depth: rules } });
  const narrow = await grant({ symbols: ['AAPL'], prefix: ['EUR'] });
  await publish('depth', ...quotes(1, ...all));
  await waitForEqual(async () => daemon.snapshot('depth', '', await as('bob')), table(1, ...all));

  await t.test('narrow every route, and are compared exactly', async () => {
    assert.deepEqual(await onEveryRoute(daemon, 'depth', {}, narrow), table(1, 'AAPL', 'EURUSD', 'EURGBP'));
    assert.deepEqual(await onEveryRoute(daemon, 'depth', { symbols: ['aapl', 'MSFT'] }, narrow), table(1, 'AAPL'));
    assert.deepEqual(await onEveryRoute(daemon, 'depth', { prefix: ['M', 'EURU'] }, narrow), table(1, 'EURUSD'));
    assert.deepEqual(await onEveryRoute(daemon, 'depth', {}, await grant({ symbols: [] })), {});
    assert.deepEqual(await onEveryRoute(daemon, 'depth', {}, await grant({})), table(1, ...all));
  });

  await t.test('do not tell whether a withheld key exists', async () => {
    const reader = await daemon.stream('/depth/stream?symbols=msft,nope', narrow);
    const { unknown, matched = {} } = await reader.next('hello');
    assert.deepEqual([unknown.sort(), matched], [['msft', 'nope'], {}]);
  });

  await t.test('close the private streams that they leave out', async () => {
    assert.equal((await daemon.get('/prices/snapshot', narrow)).status, 200);
    for (const path of ['/portfolio/stream', '/orders/poll', '/poll?streams=depth,portfolio', '/depth/poll?follow=portfolio']) {
      assert.equal((await daemon.get(path, narrow)).status, 403, path);
    }
  });

  await t.test('keep deltas apart from those of a wider token with the same request and cursor', async () => {
    const wide = await daemon.stream('/depth/stream', await as('bob'));
    await wide.next();
    const reader = await daemon.stream('/depth/stream', { ...narrow, headers: { 'Last-Event-ID': wide.lastId } });
    await publish('depth', ...quotes(2, ...all));
    await wide.untilState(table(2, ...all));
    await reader.untilState(table(2, 'AAPL', 'EURUSD', 'EURGBP'));
    assert.doesNotMatch(reader.text, /MSFT|aapl/);
  });

  await t.test('narrow a log', async () => {
    const reader = await daemon.stream('/news/stream', await as('alice', { tickfan: { news: { symbols: ['AAPL'] } } }));
    await reader.next('hello');
    await publish('news', ...quotes(3, 'MSFT', 'aapl', 'AAPL'));
    await reader.next();
    assert.deepEqual(reader.log.map(({ key }) => key), ['AAPL']);
  });

  await t.test('set the fastest pace', async () => {
    const reader = await daemon.stream('/depth/stream?interval=10ms', await grant({ symbols: ['X'], interval: '300ms' }));
    let last = 0;
    await reader.until(() => publish('depth', { symbol: 'X', last: ++last }) && reader.frames.length >= 4);
    const [, first, , third] = reader.frames;
    assert.ok(third.time - first.time >= 500, `three frames in ${third.time - first.time} ms`);
  });
});

test('owners', async (t) => {
  const { daemon, publish } = await startBrokerage(t);
  const [alice, bob] = [await as('alice'), await as('bob-hidden')];
  const hold = (user, symbol, quantity) => publish('portfolio', { user, symbol, quantity });
  await hold('bob-hidden', 'HIDDEN', 777);
  await hold('bob-hidden', 'AAPL', 777);
  await hold('Alice', 'AAPL', 777);
  await hold('alice', 'AAPL', 10);
  await waitForEqual(() => daemon.snapshot('portfolio', '', alice), { AAPL: { quantity: 10 } });
  const assertNothingOfBob = (text) => assert.doesNotMatch(text, /HIDDEN|bob-hidden|:777\b/);

  await t.test('get their own records on every route', async () => {
    assert.deepEqual(await onEveryRoute(daemon, 'portfolio', {}, alice), { AAPL: { quantity: 10 } });
    assert.deepEqual(await onEveryRoute(daemon, 'portfolio', { symbols: ['HIDDEN'], prefix: ['H'] }, alice), {});
    assert.deepEqual(await onEveryRoute(daemon, 'portfolio', {}, await as('nobody')), {});
  });

  await t.test('need a token that names them', async () => {
    assert.equal((await daemon.get('/portfolio/stream')).status, 401);
    assert.equal((await daemon.get('/prices/stream?follow=portfolio')).status, 401);
    assert.equal((await daemon.get('/stream?streams=prices,portfolio')).status, 401);
    for (const sub of [undefined, '']) assert.equal((await daemon.get('/portfolio/poll', await as(sub))).status, 403);
    const real = await daemon.get('/portfolio/poll?owner=bob-hidden', alice);
    const madeUp = await daemon.get('/portfolio/poll?owner=nobody', alice);
    assert.equal(real.status, 403);
    assert.equal(real.text.replace('bob-hidden', 'nobody'), madeUp.text);
  });

  await t.test("learn nothing of another's keys from hello", async () => {
    const reader = await daemon.stream('/portfolio/stream?symbols=hidden,nope,aapl', alice);
    const { unknown, matched } = await reader.next('hello');
    assert.deepEqual([unknown.sort(), matched], [['hidden', 'nope'], { aapl: ['AAPL'] }]);
  });

  await t.test("get a snapshot of their own for another's cursor, and no frame for another's change", async () => {
    const his = await daemon.stream('/portfolio/stream', bob);
    await his.next();
    const hers = await daemon.stream('/portfolio/stream', { ...alice, headers: { 'Last-Event-ID': his.lastId } });
    assert.equal((await hers.next('hello')).resumed, false);
    await hold('bob-hidden', 'HIDDEN2', 777);
    await his.next();
    await hold('alice', 'AAPL', 11);
    await hers.untilState({ AAPL: { quantity: 11 } });
    assert.equal(hers.frames.length, 2);
    assertNothingOfBob(hers.text);
  });

  await t.test('are not named in metrics, status or the log', async () => {
    for (const path of ['/metrics', '/status']) assertNothingOfBob((await daemon.admin.get(path)).text);
    assertNothingOfBob(daemon.log);
  });

  await t.test('pick one account from a list', async () => {
    await publish('accounts', { user: 1001, symbol: 'A', cash: 1 }, { user: '1002', symbol: 'A', cash: 2 }, { user: 1003, symbol: 'A', cash: 3 });
    const carol = await as('carol', { accounts: ['1001', 1002] });
    await waitForEqual(() => daemon.snapshot('accounts', '?owner=1001', carol), { A: { cash: 1 } });
    assert.deepEqual(await onEveryRoute(daemon, 'accounts', { owner: '1002' }, carol), { A: { cash: 2 } });
    assert.equal((await daemon.get('/accounts/snapshot?owner=1003', carol)).status, 403);
    assert.equal((await daemon.get('/accounts/snapshot', carol)).status, 400);
    assert.equal((await daemon.get('/accounts/snapshot', await as('1001'))).status, 403);
  });

  await t.test('follow the prices of their holdings as those come and go, also across a cut', async () => {
    const path = '/prices/stream?follow=portfolio';
    await publish('prices', ...quotes(1, 'AAPL', 'MSFT', 'TSLA', 'HIDDEN'));
    const reader = await daemon.stream(path, alice);
    await reader.untilState(table(1, 'AAPL'));
    await hold('alice', 'MSFT', 1);
    await reader.untilState(table(1, 'AAPL', 'MSFT'));
    await publish('prices', ...quotes(2, 'AAPL', 'MSFT', 'TSLA', 'HIDDEN'));
    await publish('portfolio', { user: 'alice', symbol: 'AAPL', sold: true });
    await reader.untilState(table(2, 'MSFT'));
    reader.close();
    await publish('portfolio', { user: 'alice', symbol: 'MSFT', sold: true }, { user: 'alice', symbol: 'TSLA', quantity: 1 });
    const resumed = await daemon.stream(path, { ...alice, resume: reader });
    await resumed.untilState(table(2, 'TSLA'));
    assertNothingOfBob(reader.text + resumed.text);
    const narrow = await as('alice', { tickfan: { prices: { symbols: ['AAPL'] }, portfolio: {} } });
    assert.deepEqual(await onEveryRoute(daemon, 'prices', { follow: 'portfolio' }, narrow), {});
  });

  await t.test('get prices, holdings and fills on one connection, under one cursor', async () => {
    const path = '/stream?streams=prices,portfolio,orders&prices.follow=portfolio';
    const dora = await as('dora');
    const buy = async (symbol, n) => {
      await publish('orders', { user: 'bob-hidden', symbol: 'HIDDEN', n: 777 }, { user: 'dora', symbol, n });
      await hold('dora', symbol, n);
    };
    const seen = (reader) => () => ({ ...reader.states, fills: reader.log.map(({ data }) => data.n) });
    const reader = await daemon.stream(path, dora);
    await reader.next('hello');
    await buy('AAPL', 1);
    await waitForEqual(seen(reader), { prices: table(2, 'AAPL'), portfolio: { AAPL: { quantity: 1 } }, fills: [1] });
    reader.close();
    await buy('MSFT', 2);
    const resumed = await daemon.stream(path, { ...dora, resume: reader });
    const portfolio = { AAPL: { quantity: 1 }, MSFT: { quantity: 2 } };
    await waitForEqual(seen(resumed), { prices: table(2, 'AAPL', 'MSFT'), portfolio, fills: [1, 2] });
    assert.ok(resumed.frames.every(({ snapshot }) => !snapshot));
    assertNothingOfBob(reader.text + resumed.text);
  });
});

/** A brokerage whose API leaves each request for the test to answer. */
async function startLoading(t) {
  const requests = [];
  const api = http.createServer((request, response) => requests.push({ url: request.url, response }));
  await once(api.listen(0, '127.0.0.1'), 'listening');
  defer(t, () => closeServer(api));
  const portfolio = `load = http://127.0.0.1:${api.address().port}/users/{owner}/holdings`;
  return { ...(await startBrokerage(t, { portfolio })), requests };
}

test("load fills in an owner's records at their first connection", async (t) => {
  const { daemon, publish, requests } = await startLoading(t);
  const user = 'a/../b?c=é';
  await publish('prices', ...quotes(1, 'AAPL', 'MSFT'));

  const reader = await daemon.stream('/portfolio/stream', await as(user));
  const following = await daemon.stream('/prices/stream?follow=portfolio', await as(user));
  assert.equal((await reader.next()).partial, true);
  const { url, response } = await waitFor(() => requests[0]);
  assert.equal(url, `/users/${encodeURIComponent(user)}/holdings`);

  await publish('portfolio', { user, symbol: 'AAPL', quantity: 11 });
  await reader.untilState({ AAPL: { quantity: 11 } });
  response.end(JSON.stringify([{ user, symbol: 'AAPL', quantity: 10 }, { user, symbol: 'MSFT', quantity: 5 }]));
  const held = { AAPL: { quantity: 11 }, MSFT: { quantity: 5 } };
  await reader.untilState(held);
  await reader.until(() => !reader.frames.findLast(({ snapshot }) => snapshot).partial, 'a whole snapshot');
  await following.untilState(table(1, 'AAPL', 'MSFT'));

  const { json } = await daemon.get('/portfolio/snapshot', await as(user));
  assert.deepEqual([json.data, json.partial], [held, undefined]);
  assert.equal(requests.length, 1);
});

test("a load's answer cannot show one owner the records of another", async (t) => {
  const { daemon, requests } = await startLoading(t);
  const reader = await daemon.stream('/portfolio/stream', await as('alice'));
  const { response } = await waitFor(() => requests[0]);
  response.end(JSON.stringify([{ user: 'bob', symbol: 'HIDDEN', quantity: 1 }, { user: 'alice', symbol: 'A', quantity: 2 }]));
  await reader.until(() => reader.state?.A);
  assert.doesNotMatch(reader.text, /HIDDEN/);
});
