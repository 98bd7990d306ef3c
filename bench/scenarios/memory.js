// What the table and slow clients hold.
import { randomBytes } from 'node:crypto';
import { connect } from 'node:net';
import { connectRedis } from '../lib/brokers.js';
import { startDaemon, startOnRedis } from '../lib/daemon.js';
import { hs256 } from '../lib/tokens.js';
import { symbol, times } from '../lib/workload.js';

const RECORDS_PER_MESSAGE = 1000;
const MESSAGES_IN_FLIGHT = 20;

async function publisher(bench, daemon) {
  const redis = await connectRedis(bench, daemon.redis);
  return (message) => redis.command('PUBLISH', 'feed', JSON.stringify(message));
}

function record(n) {
  const cents = 10000 + (n % 90000);
  const [last, bid, ask] = [cents, cents - 1, cents + 1].map((price) => price / 100);
  return { symbol: symbol(n), last, bid, ask, volume: n };
}

async function fillTable(bench, daemon, count) {
  const publish = await publisher(bench, daemon);
  for (let sent = 0; sent < count; ) {
    for (let i = 0; i < MESSAGES_IN_FLIGHT && sent < count; i++) {
      const first = sent;
      sent = Math.min(count, sent + RECORDS_PER_MESSAGE);
      await publish(times(sent - first, (n) => record(first + n)));
    }
    await bench.until('the keys', async () => (await daemon.metric('tickfan_keys')) === sent);
  }
}

// A daemon that has read the same keys from a Redis Stream, as after a restart.
async function replayTable(bench, redis, count) {
  const writer = await connectRedis(bench, redis);
  for (let first = 0; first < count; first += RECORDS_PER_MESSAGE) {
    const records = times(Math.min(RECORDS_PER_MESSAGE, count - first), (n) => record(first + n));
    await writer.command('XADD', 'history', '*', 'value', JSON.stringify(records));
  }
  const source = `stream = prices\nredis = ${redis.url}\nredis_streams = history\nformat = json`;
  const daemon = await startDaemon(bench, `[stream prices]\n[source feed]\n${source}`);
  await daemon.ready();
  await bench.sleep(1000);
  if ((await daemon.metric('tickfan_keys')) !== count) throw new Error('the replay lacks keys');
  return daemon.server;
}

const keyMemory = {
  name: 'key-memory',
  title: '1,000,000 keys with four numbers each',
  repeated: true,
  timeoutS: 180,
  figures: {
    key: { label: 'Resident memory per key', unit: 'bytes', atMost: 350 },
    replayed: { label: 'The same once they have been replayed', unit: 'bytes' },
    peak: { label: 'At the peak of that replay', unit: 'bytes' },
  },
  async run(bench) {
    const count = bench.count(1000000);
    const daemon = await startOnRedis(bench, { source: 'format = json' });
    const beforeKb = daemon.server.rssKb();
    const perKey = (kb) => ((kb - beforeKb) * 1024) / count;
    await fillTable(bench, daemon, count);
    bench.record('key', perKey(daemon.server.rssKb()));
    const restarted = await replayTable(bench, daemon.redis, count);
    bench.record('replayed', perKey(restarted.rssKb()));
    bench.record('peak', perKey(restarted.peakKb()));
  },
};

const ownerMemory = {
  name: 'owner-memory',
  title: '1,000,000 owners of one such record',
  repeated: true,
  timeoutS: 180,
  figures: { memory: { label: 'Resident memory', unit: 'MB', atMost: 450 } },
  async run(bench) {
    const daemon = await startOnRedis(bench, {
      auth: hs256().auth,
      stream: 'access = owner',
      source: 'format = json\nowner = symbol',
    });
    await fillTable(bench, daemon, bench.count(1000000));
    bench.record('memory', daemon.server.rssKb() / 1024);
  },
};

// The peak growth in MB, and how many readers were closed. The record changes after each `every`.
async function stallReaders(bench, { encoding = 'identity', every = Infinity }) {
  const count = bench.count(500);
  const options = { unix: true, server: 'compression = on', source: 'format = json' };
  const daemon = await startOnRedis(bench, options);
  const publish = await publisher(bench, daemon);
  const reach = (what, value, measure) => bench.until(what, async () => (await measure()) >= value);
  let versions = 0;
  const change = async () => {
    const fields = times(16, (n) => [`f${n}`, randomBytes(49152).toString('base64')]);
    await publish({ symbol: 'LARGE', ...Object.fromEntries(fields) });
    await reach('the record', ++versions, () => daemon.metric('tickfan_updates_drained_total'));
  };
  const closed = () => daemon.metric('tickfan_disconnects_total');
  const stalled = async () => (await closed()) + (await daemon.metric('tickfan_clients_blocked'));

  await change();
  const beforeKb = daemon.server.rssKb();
  daemon.server.resetPeak();
  for (let opened = 1; opened <= count; opened++) {
    const socket = connect(daemon.address).pause();
    bench.defer(() => socket.destroy());
    socket.on('error', () => {});
    socket.write(`GET /prices/stream HTTP/1.1\r\nHost: x\r\nAccept-Encoding: ${encoding}\r\n\r\n`);
    if (opened % 50 === 0 || opened % every === 0 || opened === count)
      await reach('the readers to stall', opened, stalled);
    if (opened % every === 0) await change();
  }
  return { grownMb: (daemon.server.peakKb() - beforeKb) / 1024, closed: await closed() };
}

const stalledReaders = {
  name: 'stalled-readers',
  title: '500 stalled readers of one 1 MB record',
  repeated: true,
  timeoutS: 180,
  figures: {
    plain: { label: 'Peak growth in memory', unit: 'MB', atMost: 100 },
    gzip: { label: 'The same with gzip', unit: 'MB', atMost: 100 },
    closed: { label: 'Readers closed in those two', unit: '', atMost: 0 },
    changing: { label: 'Peak growth when it changes after every 4 readers', unit: 'MB', atMost: 100 },
    evicted: { label: 'Readers closed for `max_queued` in that', unit: '' },
  },
  async run(bench) {
    const plain = await bench.scope(() => stallReaders(bench, {}));
    const gzip = await bench.scope(() => stallReaders(bench, { encoding: 'gzip' }));
    const changing = await bench.scope(() => stallReaders(bench, { every: 4 }));
    bench.record('plain', plain.grownMb);
    bench.record('gzip', gzip.grownMb);
    bench.record('closed', plain.closed + gzip.closed);
    bench.record('changing', changing.grownMb);
    bench.record('evicted', changing.closed);
  },
};

export default [keyMemory, ownerMemory, stalledReaders];
