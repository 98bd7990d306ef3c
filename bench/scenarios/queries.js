// Filtered and ranked views.
import { isDeepStrictEqual } from 'node:util';
import { floor, nodeScreener, tickfan } from '../lib/contenders.js';
import { checkState, finalState, framesOf } from '../lib/transcript.js';
import { bottleneck, connectClients, finalTranscripts, measure, trial } from '../lib/trial.js';
import { seededRandom, times } from '../lib/workload.js';

const MARKET = { keys: 10000, rate: 10000 };
const LIMIT = 20;
const SETTLE_MS = 1000;
// Prices move a little, sizes jump about, and `volume` holds the time of the last update.
const SORTS = ['-last', 'last', '-bid_size', '-volume', 'volume'];

// Prices lie between 100 and 900, and sizes between 100 and 5,000.
function screeners(count) {
  const random = seededRandom();
  return times(count, (i) => ({
    least: { last: 100 + (600 * i) / count, bid_size: 100 + Math.floor(random() * 3000) },
    sort: SORTS[(i + Math.floor(i / 10)) % SORTS.length], // so that every tenth has each,
  }));
}

function requestOf({ least, sort }) {
  const where = Object.entries(least).map(([field, value]) => `where=${field}%3E${value}`);
  return `/prices/stream?${where.join('&')}${sort ? `&sort=${sort}&limit=${LIMIT}` : ''}`;
}

function plainSort(published, { least, sort = 'last' }) {
  const [sign, field] = sort.startsWith('-') ? [-1, sort.slice(1)] : [1, sort];
  const bounds = Object.entries(least);
  return Object.entries(published)
    .filter(([, record]) => bounds.every(([name, value]) => record[name] > value))
    .sort(([a, left], [b, right]) => sign * (left[field] - right[field]) || (a < b ? -1 : 1))
    .map(([key]) => key);
}

function checkQuery(transcript, published, query) {
  const matching = plainSort(published, query);
  const order = query.sort ? matching.slice(0, LIMIT) : matching;
  const allowed = (key) => order.includes(key);
  checkState(finalState(transcript), published, { required: order, allowed });
  const latest = (name) => framesOf(transcript).findLast((frame) => name in frame)?.[name];
  const held = [latest('order'), latest('total')];
  if (query.sort && !isDeepStrictEqual(held, [order, matching.length]))
    throw new Error(`${requestOf(query)} ended with ${held}, not ${[order, matching.length]}`);
}

// A ranked view of this feed changes all the time. A filter may have only its snapshot to send.
async function untilAllServed(bench, load, queries) {
  let frames = 0;
  const allServed = async () => {
    const seen = await load.ask('report');
    frames += seen.frames;
    return (queries[0].sort ? seen.served : frames) >= queries.length;
  };
  await bench.until('a frame for every query', allServed, { everyMs: 1000, timeoutMs: 90000 });
}

// A peer that is far behind is silent for as long as one of its rounds takes.
function queryTrial(bench, contender, { queries, workload = MARKET, seconds = 3, silenceMs }) {
  return bench.scope(async () => {
    const rig = await contender.start(bench, workload);
    bench.progress(`${contender.label}, ${queries.length} clients, ${workload.keys} symbols`);
    if (contender.isPeer) await rig.feed.ask('rate 0');
    const load = await connectClients(bench, rig.address, queries.map(requestOf));
    if (contender.isPeer) await rig.feed.ask(`rate ${workload.rate}`);
    await untilAllServed(bench, load, queries);
    await bench.sleep(SETTLE_MS);
    const result = await measure(bench, rig, load, seconds);
    if (result.lost > 0) throw new Error(`${result.lost} clients were cut off`);
    const transcripts = await finalTranscripts(bench, rig, load, silenceMs);
    const published = await rig.feed.ask(`values ${workload.keys}`);
    for (const [index, transcript] of transcripts)
      checkQuery(transcript, published, queries[index]);
    return result;
  });
}

const distinct = {
  name: 'screeners-different',
  title: '1,000 different screeners over 10,000 symbols at 10,000 updates/s',
  timeoutS: 360,
  figures: {
    cpu: { label: 'Core in use', unit: '%', atMost: 50 },
    p99: { label: 'Age p99', unit: 'ms', atMost: 120 },
    frames: { label: 'Frames a client gets', unit: '/s' },
    symbols: { label: 'CPU with 100,000 symbols, against that', unit: '×', atMost: 2 },
    uniform: { label: 'Core in use when all symbols are equally busy', unit: '%', atMost: 50 },
  },
  run: (bench) =>
    bench.repeat(async () => {
      const queries = screeners(bench.count(1000));
      const variant = (change) =>
        queryTrial(bench, tickfan(), { queries, workload: { ...MARKET, ...change } });
      const ours = await variant({});
      const wide = await variant({ keys: MARKET.keys * 10 });
      const uniform = await variant({ order: 'uniform' });
      bench.record('cpu', ours.cpuPercent);
      bench.record('p99', ours.ageP99, bottleneck(ours));
      bench.record('frames', ours.frames / ours.seconds / queries.length);
      bench.record('symbols', wide.cpuPercent / ours.cpuPercent);
      bench.record('uniform', uniform.cpuPercent);
    }),
};

const node = {
  name: 'screeners-node',
  title: 'Such screeners on a Node.js server that filters and sorts for each',
  timeoutS: 90,
  figures: {
    cpu: { label: 'Core in use with 25 screeners', unit: '%' },
    p99: { label: 'Age p99 with 25', unit: 'ms' },
    fullCpu: { label: 'Core in use with 100', unit: '%' },
    fullP99: { label: 'Age p99 with 100', unit: 'ms' },
    frames: { label: 'Frames a client gets with 100', unit: '/s' },
  },
  async run(bench) {
    const run = (queries) => queryTrial(bench, nodeScreener, { queries, silenceMs: 1500 });
    const few = await run(screeners(bench.count(25)));
    const more = await run(screeners(bench.count(100)));
    bench.record('cpu', few.cpuPercent);
    bench.record('p99', few.ageP99);
    bench.record('fullCpu', more.cpuPercent);
    bench.record('fullP99', more.ageP99);
    bench.record('frames', more.frames / more.seconds / bench.count(100));
  },
};

const shared = {
  name: 'screeners-shared',
  title: '5,000 clients on ten of those screeners',
  timeoutS: 90,
  figures: {
    cpu: { label: 'CPU per frame', unit: 'µs' },
    floor: { label: 'CPU per frame of the `send` floor', unit: 'µs' },
    ratio: { label: 'Against the floor', unit: '×', atMost: 1.2 },
  },
  run: (bench) =>
    bench.repeat(async () => {
      const ten = screeners(10);
      const queries = times(bench.count(5000), (i) => ten[(i + Math.floor(i / 50)) % ten.length]);
      const ours = await queryTrial(bench, tickfan(), { queries });
      const least = await trial(bench, floor(ours), { clients: queries.length, seconds: 3 });
      bench.record('cpu', ours.frameUs);
      bench.record('floor', least.frameUs);
      bench.record('ratio', ours.frameUs / least.frameUs);
    }),
};

const empty = {
  name: 'screeners-empty',
  title: '1,000 different filters that nothing matches, on that feed',
  figures: {
    bytes: { label: 'Bytes sent between heartbeats', unit: 'bytes', atMost: 0 },
    cpu: { label: 'Core in use', unit: '%' },
  },
  async run(bench) {
    const queries = times(bench.count(1000), (i) => ({ least: { last: 1e6 + i } }));
    const result = await queryTrial(bench, tickfan(), { queries });
    bench.record('bytes', result.bytes);
    bench.record('cpu', result.cpuPercent);
  },
};

export default [distinct, node, shared, empty];
