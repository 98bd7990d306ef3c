// Order books through the real binary. The example configs are played in feeds.test.js.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import protobuf from 'protobufjs';
import { mustRun, runTickfan, startDemo, startRedis, startTickfan, tempDir } from '../support/index.js';
import { config, untilRecords } from './sources.js';

const COUNTED = `format = json
  snapshot_when = full
  bids = b
  asks = a
  sequence = n
  first_sequence = n`;

const STALE = { book_stale: true };
const oneLevel = (bid, ask) => ({ bids: [[bid, 1]], asks: [[ask, 2]], bid, bid_size: 1, ask, ask_size: 2 });
const snapshot = (symbol, n, bid, ask) => JSON.stringify({ symbol, n, full: true, b: [[bid, 1]], a: [[ask, 2]] });

async function serve(t, lines, files) {
  const redis = await startRedis(t);
  const daemon = await startTickfan(t, config(`redis = ${redis.url}\nchannels = feed\n${lines}`), { files });
  await redis.waitForSubscribers('feed', 1);
  return { redis, daemon, reader: await daemon.stream('/s/stream') };
}

test('a lost update withdraws its own book, and a lost link all, until the next snapshot', async (t) => {
  const { redis, daemon, reader } = await serve(t, COUNTED);
  await redis.publish('feed', snapshot('A', 1, 10, 11));
  await redis.publish('feed', snapshot('B', 1, 20, 21));
  await reader.untilState({ A: oneLevel(10, 11), B: oneLevel(20, 21) });

  await redis.publish('feed', JSON.stringify({ symbol: 'A', n: 3, b: [[9, 1]] }));
  await reader.untilState({ A: STALE, B: oneLevel(20, 21) });
  await daemon.waitForMetric('tickfan_ingest_errors_total', { reason: 'book_gap' }, 1);
  await daemon.waitForLog(/A: book withdrawn/);
  await redis.publish('feed', snapshot('A', 3, 9, 11));
  await reader.untilState({ A: oneLevel(9, 11), B: oneLevel(20, 21) });

  await redis.stop();
  await reader.untilState({ A: STALE, B: STALE });
  await daemon.waitForMetric('tickfan_ingest_errors_total', { reason: 'book_lost' }, 2);
  await redis.start();
  await redis.waitForSubscribers('feed', 1);
  await redis.publish('feed', snapshot('B', 7, 22, 23));
  await reader.untilState({ A: STALE, B: oneLevel(22, 23) });
});

test('the log names the book of a bad level or counter, and a condition that no level meets', async (t) => {
  const { redis, daemon } = await serve(t, `${COUNTED}\nbids = c price 1 size 2 where 0 == Buy\nasks = c price 1 size 2 where 0 == sell`);
  await redis.publish('feed', JSON.stringify({ symbol: 'A', n: 1, b: [['x', 1]] }));
  await daemon.waitForLog(/A: book withdrawn, as a level has no usable price/);
  await redis.publish('feed', JSON.stringify({ symbol: 'B', n: -1, b: [[1, 1]] }));
  await daemon.waitForLog(/B: book withdrawn, as an update has no usable counter/);
  const changes = { symbol: 'C', n: 1, full: true, b: [], a: [], c: [['buy', 1, 1], ['sell', 2, 1]] };
  for (let i = 0; i < 100; i++) await redis.publish('feed', JSON.stringify(changes));
  await daemon.waitForLog(/"bids = c price 1 size 2 where 0 == Buy" has found nothing in 100 messages/);
  assert.doesNotMatch(daemon.log, /== sell" has found nothing/);
});

test('a restart rebuilds the books from a Redis Stream, and views select by their fields', async (t) => {
  const redis = await startRedis(t);
  const daemon = await startTickfan(t, config(`redis = ${redis.url}\nredis_streams = feed\n${COUNTED}`, 'field.spread = ask - bid'));
  const update = JSON.stringify({ symbol: 'A', n: 2, b: [[10, 0], [8, 1]] });
  for (const value of [snapshot('A', 1, 10, 11), snapshot('B', 1, 20, 21), update]) await redis.xadd('feed', { value });
  const expected = { A: { ...oneLevel(8, 11), spread: 3 }, B: { ...oneLevel(20, 21), spread: 1 } };
  await untilRecords(daemon, expected);
  await daemon.restart();
  assert.deepEqual(await daemon.snapshot('s'), expected);
  const reader = await daemon.stream('/s/stream?where=spread%3E2&fields=bid');
  await reader.untilState({ A: { bid: 8 } });
});

const PROTO = `syntax = "proto3";
  enum Side { BUY = 0; SELL = 1; }
  message Level { Side side = 1; int64 ticks = 2; int64 lots = 3; }
  message Book { string symbol = 1; repeated Level levels = 2; }`;

const SCALED = `schema = book.desc
  message = Book
  framing = delimited
  bids = levels price ticks * 0.01 size lots * 100 where side == BUY
  asks = levels price ticks * 0.01 size lots * 100 where side == SELL`;

async function compileSchema(t) {
  const dir = tempDir(t);
  writeFileSync(join(dir, 'book.proto'), PROTO);
  await mustRun('protoc', ['-I', dir, '-o', join(dir, 'book.desc'), 'book.proto']);
  return dir;
}

test('protobuf: whole books of scaled integers in one list, two in a payload', async (t) => {
  const dir = await compileSchema(t);
  const { redis, reader } = await serve(t, SCALED.replace('book.desc', join(dir, 'book.desc')));
  const Book = protobuf.parse(PROTO).root.lookupType('Book');
  const encode = (...books) => Buffer.concat(books.map((levels) => Book.encodeDelimited({ symbol: 'A', levels }).finish()));
  await redis.publish('feed', encode([{ ticks: 1999, lots: 7 }], [{ ticks: 1007, lots: 3 }, { side: 1, ticks: 1011, lots: 1 }]));
  await reader.untilState({ A: { bids: [[10.07, 300]], asks: [[10.11, 100]], bid: 10.07, bid_size: 300, ask: 10.11, ask_size: 100 } });
  await redis.publish('feed', encode([]));
  await reader.untilState({ A: { bids: [], asks: [] } });
});

test('tickfan check names what is wrong with a book', async (t) => {
  const file = join(await compileSchema(t), 'tickfan.ini');
  const schema = 'schema = book.desc\nmessage = Book\n';
  for (const [lines, complaint, stream] of [
    [`${schema}bids = levels price tick size lots`, /Level has no field tick; it has side, ticks, lots/],
    [`${schema}bids = levels`, /Level has no field 0/],
    [`${schema}bids = levels price ticks size lots where side == BID`, /Side has no value BID/],
    [`${schema}bids = symbol`, /neither a list of levels nor one level/],
    ['format = json\nbids = b cost 1', /expected 'price PATH', 'size PATH' or 'where CONDITION' at 'cost 1'/],
    ['format = json\nbids = b\ndepth = 501', /depth takes a number of levels, from 1 to 500/],
    ['format = json\ndepth = 5', /depth is for order books, and needs bids or asks/],
    ['format = json\nbids = b\nfield.bid = x', /field.bid is a field that the book writes/],
    ['format = json\nbids = b\norder_by = n', /use sequence/],
    ['format = json\nbids = b\nsequence = n\nfirst_sequence = n', /first_sequence needs snapshot_when/],
    [`${COUNTED}\nprevious_sequence = p`, /not both/],
    ['format = json\nbids = b', /need a state stream/, 'kind = log'],
    ['format = json\nupdate = snapshot\nsnapshot_when = full', /snapshot_when has no use with update = snapshot/],
  ]) {
    writeFileSync(file, config(`redis = redis://127.0.0.1:1\nchannels = feed\n${lines}`, stream));
    const { code, stderr } = await runTickfan(['check', '-c', file]);
    assert.notEqual(code, 0, lines);
    assert.match(stderr, complaint);
  }
});

test('tickfan decode shows the levels and counters that it reads', async (t) => {
  const dir = tempDir(t);
  writeFileSync(join(dir, 'tickfan.ini'), config(`redis = redis://127.0.0.1:1\nchannels = feed\n${COUNTED}`));
  writeFileSync(join(dir, 'saved'), `${snapshot('A', 5, 10, 11)}\n{"symbol":"A","n":6,"b":[["10.0","0"],["x",1]]}\n`);
  const { code, stdout } = await runTickfan(['decode', '-c', join(dir, 'tickfan.ini'), join(dir, 'saved')]);
  const [first, second, skip] = stdout.trim().split('\n').map((line) => JSON.parse(line));
  assert.deepEqual(first, { line: 1, key: 'A', whole: true, book: { sequence: '5', bids: [[10, 1]], asks: [[11, 2]] }, data: {} });
  assert.deepEqual(second.book, { sequence: '6', follows: '5', bids: [[10, 0]], asks: [] });
  assert.deepEqual([skip.skipped, code], ['bad_level', 1]);
});

test("the demo's books are sorted, uncrossed and moving", async (t) => {
  const demo = await startDemo(t);
  const reader = await demo.stream('/books/stream');
  await reader.until(() => reader.frames.length > 5, 'deltas');
  assert.ok(reader.state.AAPL);
  for (const { bids, asks, bid, ask } of Object.values(reader.state)) {
    const prices = [...bids.map(([price]) => price).reverse(), ...asks.map(([price]) => price)];
    assert.ok(prices.every((price, i) => i === 0 || price > prices[i - 1]), String(prices));
    assert.deepEqual([bids.length, asks.length, bids[0][0], asks[0][0]], [20, 20, bid, ask]);
  }
  assert.equal(await demo.metric('tickfan_ingest_errors_total'), 0);
});
