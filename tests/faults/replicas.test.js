// Replicas come and go behind the shipped nginx site, while the feed and the clients carry on.
import assert from 'node:assert/strict';
import test from 'node:test';
import {
  follow, Market, mergePatch, repeat, startNginx, startRedis, startTickfan, waitFor, waitForEqual,
} from '../support/index.js';

const CLIENTS = 100;

async function deploy(t) {
  const market = new Market();
  const redis = await startRedis(t);
  const source = `redis = ${redis.url}\nredis_streams = ticks`;
  const config = `
    [server]
    drain = 1s
    [stream prices]
    [stream trades]
    kind = log
    history = 100000
    [source latest]
    stream = prices
    ${source}
    [source every]
    stream = trades
    ${source}
  `;
  await market.append(redis);
  const replicas = [await startTickfan(t, config, { unix: true }), await startTickfan(t, config, { unix: true })];
  const nginx = await startNginx(t, replicas);
  const clients = Array.from({ length: CLIENTS }, (_, index) => {
    const symbols = market.symbols.slice(index % 45, (index % 45) + 5);
    return Object.assign(follow(t, nginx, `/prices/stream?symbols=${symbols}`), { symbols });
  });
  const logReaders = Array.from({ length: 6 }, () => follow(t, nginx, '/trades/stream'));
  await waitFor(() => [...clients, ...logReaders].every((client) => client.named('hello').length > 0));
  const firstNumber = market.count + 1;
  const stopFeed = repeat(t, 20, () => market.append(redis, 4));
  const poller = poll(t, nginx);

  async function assertNothingLost() {
    await stopFeed();
    for (const client of clients) await waitForEqual(() => client.state, market.only(client.symbols));
    await waitForEqual(() => poller.state, market.expected);
    const numbers = Array.from({ length: market.count - firstNumber + 1 }, (_, index) => firstNumber + index);
    for (const reader of logReaders) await waitForEqual(() => reader.log.map(({ data }) => data.volume), numbers);
    assert.deepEqual([...clients, ...logReaders].filter(({ refusal }) => refusal), []);
  }
  return { replicas, nginx, clients, poller, assertNothingLost };
}

function poll(t, nginx) {
  const poller = { state: {}, statuses: new Set(), snapshots: 0, count: 0, cursor: '' };
  repeat(t, 100, async () => {
    const { status, json } = await nginx.get(`/prices/poll${poller.cursor}`);
    poller.statuses.add(status);
    poller.count += 1;
    if (json?.cursor) poller.cursor = `?cursor=${json.cursor}`;
    for (const { data } of json?.events.filter(({ event }) => event === 'message') ?? []) {
      poller.snapshots += data.snapshot ? 1 : 0;
      poller.state = mergePatch(data.snapshot ? {} : poller.state, data.data);
    }
  });
  return poller;
}

const untilServing = (replica, count) => replica.waitForMetric('tickfan_clients', {}, (clients) => clients >= count);

test('a rolling restart loses nothing and fails no request', async (t) => {
  const { replicas, clients, poller, assertNothingLost } = await deploy(t);
  for (const replica of replicas) await untilServing(replica, CLIENTS / 4);
  await waitFor(() => poller.count >= 10);
  assert.equal(poller.snapshots, 1, 'a polling client stays on one replica');
  for (const replica of replicas) await replica.restart();
  await untilServing(replicas[0], CLIENTS / 2);
  await assertNothingLost();
  assert.ok(clients.every((client) => client.named('bye').some(({ reason }) => reason === 'draining')));
  assert.deepEqual([...poller.statuses], [200]);
});

test('after kill -9 of one replica the other takes its clients', async (t) => {
  const { replicas, poller, assertNothingLost } = await deploy(t);
  await replicas[0].kill();
  await untilServing(replicas[1], CLIENTS);
  await assertNothingLost();
  assert.deepEqual([...poller.statuses], [200]);
});

test('with every replica killed, streams wait and then recover', async (t) => {
  const { replicas, clients, assertNothingLost } = await deploy(t);
  for (const replica of replicas) await replica.kill();
  await waitFor(() => clients.every((client) => client.named('bye').length > 0));
  await replicas[0].start();
  await untilServing(replicas[0], CLIENTS);
  await assertNothingLost();
});
