// The table is what the feed says, however a replica got there. tests/sim/ingest mixes these cases.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { startProxy, startRedis, startTickfan, waitFor, waitForEqual } from '../support/index.js';
import { config, proxiedBrokers, range, statusOf, tick, untilRecords, untilSource } from './sources.js';

const json = (record) => ({ value: JSON.stringify(record) });
const valuesOf = (reader, key, field) => reader.frames.map(({ data }) => data[key]?.[field]).filter((value) => value !== undefined);

test('two sources that feed one field give a restarted replica what a running one has', async (t) => {
  const redis = await startRedis(t);
  const source = (name) => `redis = ${redis.url}\nredis_streams = ${name}`;
  const daemon = await startTickfan(t, `${config(source('a'))}\n[source b]\nstream = s\n${source('b')}`);
  const start = Date.now() - 100;
  for (const [n, [stream, symbol, volume]] of [['a', 'Q', 900], ['b', 'Q', 0], ['b', 'P', 0], ['a', 'P', 10]].entries()) {
    await redis.xadd(stream, { value: tick(symbol, { volume }) }, `${start + n}-0`);
  }
  const expected = { Q: { volume: 0 }, P: { volume: 10 } };
  await untilRecords(daemon, expected);
  await daemon.restart();
  assert.deepEqual(await daemon.snapshot('s'), expected);
});

describe('ttl expires nothing that was updated all along', { concurrency: true }, () => {
  const outages = {
    'the link is cut': [({ proxy }) => proxy.stop(), ({ proxy }) => proxy.start()],
    'the process is stopped': [({ daemon }) => daemon.signal('SIGSTOP'), ({ daemon }) => daemon.signal('SIGCONT')],
  };
  for (const [name, startBroker] of Object.entries(proxiedBrokers)) {
    for (const [outage, [begin, end]] of Object.entries(outages)) {
      test(`${name}, while ${outage}`, async (t) => {
        const { proxy, source, ...broker } = await startBroker(t, { partitions: 2 });
        const send = (symbol, fields) => broker.send([{ key: symbol, value: tick(symbol, fields) }]);
        const daemon = await startTickfan(t, config(source, 'ttl = 3s'));
        const reader = await daemon.stream('/s/stream');
        let last = 0;
        const keepAliveUntil = (check) => waitFor(async () => (await send('A', { last: ++last }), check()));
        await send('A', { close: 7 });
        await send('QUIET', { last: 1 });
        await keepAliveUntil(() => reader.state?.QUIET && reader.state.A?.last);
        await begin({ proxy, daemon });
        await send('A', { open: 5 });
        const cutAt = Date.now();
        await keepAliveUntil(() => Date.now() - cutAt > 4500);
        await end({ proxy, daemon });
        await keepAliveUntil(() => !reader.state.QUIET && reader.state.A?.open);
        assert.deepEqual({ ...reader.state.A, last }, { close: 7, open: 5, last });
        assert.ok(reader.frames.every(({ data }) => data.A !== null && data.A?.close !== null), reader.text);
        await reader.untilState({});
      });
    }
  }
});

test('ttl expires nothing that Pub/Sub updated while the process was stopped', async (t) => {
  const redis = await startRedis(t);
  const daemon = await startTickfan(t, config(`redis = ${redis.url}\nchannels = ticks`, 'ttl = 2s'));
  const reader = await daemon.stream('/s/stream');
  let last = 0;
  const keepAliveUntil = (check) => waitFor(async () => (await redis.publish('ticks', tick('A', { last: ++last })), check()));
  await redis.publish('ticks', tick('A', { close: 7 }));
  await redis.publish('ticks', tick('QUIET', { last: 1 }));
  await keepAliveUntil(() => reader.state?.QUIET);
  daemon.signal('SIGSTOP');
  const stoppedAt = Date.now();
  await keepAliveUntil(() => Date.now() - stoppedAt > 3000);
  daemon.signal('SIGCONT');
  await keepAliveUntil(() => !reader.state.QUIET);
  assert.equal(reader.state.A.close, 7);
  assert.match(daemon.log, /reading has stood still for \d+\.\d s/);
  await reader.untilState({});
});

test('clients are shown no replay when Redis restarts from a dump that lacks the last entry', async (t) => {
  const redis = await startRedis(t);
  await Promise.all(range(20000).map((n) => redis.xadd('ticks', { value: tick('A', { last: n }) })));
  await redis.command('SAVE');
  const [saved] = (await redis.command('XREVRANGE', 'ticks', '+', '-', 'COUNT', 1))[0];
  await redis.xadd('ticks', { value: tick('A', { last: 20000, bid: 1 }) }, `${parseInt(saved) + 1}-0`);
  const daemon = await startTickfan(t, `[server]\ninterval = 10ms\n${config(`redis = ${redis.url}\nredis_streams = ticks`)}`);
  const reader = await daemon.stream('/s/stream');
  await reader.untilState({ A: { last: 20000, bid: 1 } });
  await redis.stop();
  await redis.start();
  await reader.untilState({ A: { last: 19999 } });
  assert.deepEqual(valuesOf(reader, 'A', 'last'), [20000, 19999]);
  await untilSource(daemon, 'live');
});

test('a stream is served while a source that is not required still loads', async (t) => {
  const redis = await startRedis(t);
  await redis.xadd('names', json({ symbol: 'A', name: 'Alpha' }));
  const proxy = await startProxy(t, redis);
  proxy.freeze();
  const daemon = await startTickfan(t, `${config(`redis = ${redis.url}\nchannels = ticks`)}
    [source names]
    stream = s
    redis = redis://${proxy.listen}
    redis_streams = names
    format = json
    required = no`);
  await redis.publish('ticks', tick('A', { last: 1 }));
  const reader = await daemon.stream('/s/stream');
  await reader.untilState({ A: { last: 1 } });
  assert.deepEqual(await daemon.snapshot('s'), { A: { last: 1 } });
  assert.equal((await daemon.status()).sources[1].state, 'warming');
  proxy.restore();
  await reader.untilState({ A: { last: 1, name: 'Alpha' } });
  await waitForEqual(() => reader.named('feed').map(({ source, state }) => `${source} ${state}`), ['names stale', 'names live']);
});

test('other streams go on while a very large message is taken in, and its own keeps its order', async (t) => {
  const redis = await startRedis(t);
  const source = (name) => `redis = ${redis.url}\nchannels = ${name}\nformat = json`;
  const other = `[stream other]\n[source other]\nstream = other\n${source('other')}`;
  const daemon = await startTickfan(t, `[server]\ninterval = 10ms\n${config(source('large'))}\n${other}`);
  const reader = await daemon.stream('/stream?streams=s,other&s.symbols=K0,K99999');
  await reader.next();
  await redis.publish('large', JSON.stringify(range(100000).map((n) => ({ symbol: `K${n}`, v: 1 }))));
  await redis.publish('large', '{"symbol":"K99999","v":2}');
  await redis.publish('other', '{"symbol":"A","v":1}');
  await waitForEqual(() => reader.states, { s: { K0: { v: 1 }, K99999: { v: 2 } }, other: { A: { v: 1 } } });
  const firstWith = (key) => reader.frames.findIndex(({ data }) => data[key]);
  assert.ok(firstWith('A') < firstWith('K0'), reader.text);
  await daemon.waitForMetric('tickfan_keys', { stream: 's' }, 100000);
});

test('a source whose messages are of no use is stale, and keeps a new replica from being ready', async (t) => {
  const redis = await startRedis(t);
  const add = (count, fields) => Promise.all(range(count).map(() => redis.xadd('ticks', fields)));
  await add(1, json({ symbol: 'A', v: 1 }));
  await add(99, { value: 'junk' });
  await add(200, json({ type: 'heartbeat' }));
  const daemon = await startTickfan(t, config(`redis = ${redis.url}\nredis_streams = ticks\nformat = json\nwhere = type != heartbeat`));
  await add(1, { value: 'junk' });
  await untilSource(daemon, 'stale', /^none of the last 100 messages could be used: not valid JSON/);
  assert.equal((await daemon.admin.get('/readyz')).status, 200);
  await daemon.restart(undefined, { wait: 'alive' });
  await untilSource(daemon, 'stale', /none of the last 100/);
  assert.equal((await daemon.admin.get('/readyz')).status, 503);
  await add(1, json({ symbol: 'A', v: 2 }));
  await daemon.ready();
});

test('a replica that has never had a usable message stops being ready', async (t) => {
  const redis = await startRedis(t);
  const daemon = await startTickfan(t, config(`redis = ${redis.url}\nchannels = ticks`));
  await Promise.all(range(100).map(() => redis.publish('ticks', '{"symbol":"A"}')));
  await untilSource(daemon, 'stale', /none of the last 100/);
  assert.equal((await daemon.admin.get('/readyz')).status, 503);
});

test('a path that finds nothing is named, with the names that the messages have', async (t) => {
  const redis = await startRedis(t);
  const daemon = await startTickfan(t, config(`redis = ${redis.url}\nchannels = ticks\nformat = json\nfield.last = lastPrice`));
  await Promise.all(range(100).map(() => redis.publish('ticks', '{"symbol":"A","last_price":1}')));
  const warning = '"field.last = lastPrice" has found nothing in 100 messages; the names there are symbol, last_price';
  await waitForEqual(async () => (await statusOf(daemon)).warnings, [warning]);
  assert.ok(daemon.log.includes(`source feed: ${warning}`), daemon.log);
  await daemon.waitForMetric('tickfan_ingest_skipped_total', { reason: 'no_fields' }, 100);
  // The field may only be rare.
  assert.equal((await daemon.admin.get('/readyz')).status, 200);
  await redis.publish('ticks', '{"symbol":"A","lastPrice":1}');
  await waitForEqual(async () => (await statusOf(daemon)).warnings, []);
});

test('a record that is older than ttl on arrival is counted, and never shown', async (t) => {
  const redis = await startRedis(t);
  const daemon = await startTickfan(t, config(`redis = ${redis.url}\nredis_streams = ticks`, 'ttl = 1m'));
  const reader = await daemon.stream('/s/stream');
  await redis.xadd('ticks', { value: tick('OLD', { last: 1 }) }, `${Date.now() - 120_000}-0`);
  await redis.xadd('ticks', { value: tick('NEW', { last: 1 }) });
  await daemon.waitForMetric('tickfan_ingest_skipped_total', { reason: 'expired' }, 1);
  await daemon.waitForLog(/older than ttl/);
  await reader.untilState({ NEW: { last: 1 } });
  assert.doesNotMatch(reader.text, /OLD/);
});

test('a source that is not required stops no expiry while it is away, and brings back nothing expired', async (t) => {
  const redis = await startRedis(t);
  const proxy = await startProxy(t, redis);
  proxy.stop();
  await redis.xadd('extra', json({ symbol: 'A', halted: true }), `${Date.now() - 7_200_000}-0`);
  await redis.xadd('extra', json({ symbol: 'A', name: 'Alpha' }));
  const text = (ttl) => `${config(`redis = ${redis.url}\nchannels = ticks`, `ttl = ${ttl}`)}
    [source extra]
    stream = s
    redis = redis://${proxy.listen}
    redis_streams = extra
    format = json
    required = no`;
  const daemon = await startTickfan(t, text('1m'));
  await redis.publish('ticks', tick('A', { last: 1 }));
  await untilRecords(daemon, { A: { last: 1 } });
  await proxy.start();
  await untilRecords(daemon, { A: { last: 1, name: 'Alpha' } });

  await daemon.restart(text('1s'));
  await daemon.waitForMetric('tickfan_source_up', { source: 'extra' }, 1);
  proxy.stop();
  const reader = await daemon.stream('/s/stream');
  await redis.publish('ticks', tick('B', { last: 1 }));
  await reader.until(() => reader.frames.some(({ data }) => data.B === null));
});

test('entries under the wrong field name are of no use, but heartbeats after records do no harm', async (t) => {
  const redis = await startRedis(t);
  await redis.xadd('quiet', json({ data: [{ symbol: 'A', v: 1 }] }));
  await Promise.all(range(100).flatMap(() => [redis.xadd('quiet', json({ ping: 1 })), redis.xadd('wrong', { key: 'A', data: '{}' })]));
  const source = (stream) => config(`redis = ${redis.url}\nredis_streams = ${stream}\nformat = json\nrecords = data`);
  await untilRecords(await startTickfan(t, source('quiet')), { A: { v: 1 } });
  await untilSource(await startTickfan(t, source('wrong'), { wait: 'alive' }), 'stale', /none of the last 100 .*value_field/);
});
