// What chunks, compression and WebSocket cost, and the bytes that compression saves.
import { get } from 'node:http';
import { constants, createDeflateRaw, createGunzip } from 'node:zlib';
import { bunServer, floor, pricesRequest, tickfan } from '../lib/contenders.js';
import { adminAt, startFedDaemon } from '../lib/daemon.js';
import { untilListening } from '../lib/listening.js';
import { pairs, trial } from '../lib/trial.js';
import { W, watchlists } from '../lib/workload.js';

const COMPRESSION = { server: 'compression = on' };

const chunked = {
  name: 'chunked',
  title: 'W with 5,000 clients in chunks, from a publisher that sends each tick by itself',
  timeoutS: 180,
  figures: {
    cpu: { label: 'CPU per frame', unit: 'µs' },
    ratio: { label: 'Against the `send` floor', unit: '×', atMost: 1.2 },
  },
  async run(bench) {
    const options = { clients: bench.count(5000), seconds: 2 };
    const singly = { ...options, workload: { ...W, singly: 1 }, wire: { wire: 'chunked' } };
    let latest;
    const ours = async () => (latest = await trial(bench, tickfan(), singly));
    const least = () => trial(bench, floor(latest), options);
    await pairs(bench, 9, ours, least, ({ frameUs }, other) => {
      bench.record('cpu', frameUs);
      bench.record('ratio', frameUs / other.frameUs);
    });
  },
};

const gzip = {
  name: 'gzip',
  title: 'W with 5,000 clients, gzipped',
  timeoutS: 180,
  figures: {
    cpu: { label: 'CPU per frame', unit: 'µs' },
    ratio: { label: 'Against a plain one', unit: '×', atMost: 1.6 },
    bytes: { label: 'Frame size', unit: 'bytes' },
    memory: { label: 'Resident memory per client', unit: 'KB', atMost: 5 },
    p99: { label: 'Age p99', unit: 'ms' },
  },
  async run(bench) {
    const side = (compressed) => () =>
      trial(bench, tickfan(COMPRESSION), {
        clients: bench.count(5000),
        seconds: 2,
        wire: { wire: 'chunked', compressed },
      });
    await pairs(bench, 5, side(1), side(0), (ours, plain) => {
      bench.record('cpu', ours.frameUs);
      bench.record('ratio', ours.frameUs / plain.frameUs);
      bench.record('bytes', ours.frameBytes);
      bench.record('memory', ours.clientKb);
      bench.record('p99', ours.ageP99);
    });
  },
};

// There are few enough clients for Bun to keep up, or its frames would be fewer and larger.
function againstBun(name, { compressed, clients, atMost }) {
  const bun = bunServer({ compressed });
  return {
    name,
    title: `W with ${clients.toLocaleString('en')} clients over WebSocket, ${compressed ? 'compressed' : 'plain'}`,
    timeoutS: 120,
    missing: bun.missing,
    figures: {
      cpu: { label: 'CPU per frame', unit: 'µs' },
      bun: { label: 'CPU per frame of a conflating server on Bun', unit: 'µs' },
      ratio: { label: 'Against Bun', unit: '×', atMost },
      floor: { label: 'The `send` floor, against Bun', unit: '×' },
      bytes: { label: 'Frame size, against Bun', unit: '×' },
    },
    async run(bench) {
      const wire = { wire: 'websocket', compressed: Number(compressed) };
      const options = { clients: bench.count(clients), seconds: 2 };
      const side = (contender) => () => trial(bench, contender, { ...options, wire });
      const withFloor = async () => {
        const ours = await side(tickfan(COMPRESSION))();
        return { ...ours, floorUs: (await trial(bench, floor(ours), options)).frameUs };
      };
      await pairs(bench, 3, withFloor, side(bun), (ours, theirs) => {
        bench.record('floor', ours.floorUs / theirs.frameUs);
        bench.record('cpu', ours.frameUs);
        bench.record('bun', theirs.frameUs);
        bench.record('ratio', ours.frameUs / theirs.frameUs);
        bench.record('bytes', ours.frameBytes / theirs.frameBytes);
      });
    },
  };
}

// Each write of a gzipped stream: its size, and its text.
function recordWrites(bench, port, path) {
  const writes = [];
  const headers = { 'Accept-Encoding': 'gzip' };
  const request = get({ host: '127.0.0.1', port, path, headers }, async (response) => {
    const inflater = createGunzip();
    const pieces = [];
    inflater.on('data', (piece) => pieces.push(piece));
    response.on('data', (bytes) =>
      inflater.write(bytes, () =>
        writes.push({ size: bytes.length, text: Buffer.concat(pieces.splice(0)) }),
      ),
    );
    response.on('error', () => {});
  });
  request.on('error', () => {});
  bench.defer(() => request.destroy());
  return writes;
}

async function zlibSizes(writes) {
  const deflater = createDeflateRaw({ level: 1, windowBits: 12, flush: constants.Z_SYNC_FLUSH });
  const sizes = [];
  deflater.on('data', (bytes) => (sizes[sizes.length - 1] += bytes.length));
  for (const { text } of writes) {
    sizes.push(0);
    await new Promise((resolve) => deflater.write(text, resolve));
  }
  return sizes;
}

const BUSIEST = 'AAPL,MSFT,NVDA,TSLA,AMZN,GOOGL,META,AMD,SPY,QQQ';
const QUIET = 'HD,CVX,MRK,PEP,ADBE,CSCO,MCD,NKE,IBM,GS';
const VIEWS = {
  busy: [
    "20 of the demo's symbols, with the ten busiest",
    `/prices/stream?symbols=${BUSIEST},${QUIET}`,
  ],
  quiet: ['Five quiet ones', '/prices/stream?symbols=PYPL,QCOM,GE,ABNB,SBUX'],
  book: ['A book', '/books/stream?symbols=AAPL'],
  map: ['The map, compact', '/fleet/stream?bbox=-87.72,41.84,-87.66,41.89&compact=1'],
  w: ['A watchlist of W', pricesRequest(watchlists(1)[0])],
};
// They hold the head and the snapshot, and fill the window.
const WRITES_LEFT_OUT = 4;

const bytes = {
  name: 'bytes',
  title: 'Bytes a frame, once gzipped',
  repeated: true,
  timeoutS: 180,
  figures: Object.fromEntries(
    Object.entries(VIEWS).flatMap(([id, [label]]) => [
      [id, { label, unit: 'bytes' }],
      [`${id}Plain`, { label: 'Plain', unit: 'bytes' }],
      [`${id}Ratio`, { label: 'Times fewer', unit: '×', atLeast: id === 'busy' ? 3.3 : undefined }],
      [`${id}Zlib`, { label: 'Times fewer by zlib', unit: '×' }],
    ]),
  ),
  async run(bench) {
    const [port, admin] = [await bench.port(), await bench.port()];
    const args = ['demo', '--listen', `127.0.0.1:${port}`, '--admin', `127.0.0.1:${admin}`];
    await untilListening(bench, bench.spawn(bench.tickfan, args, { core: 'server' }), admin);
    await adminAt(bench, admin).ready();
    const { address } = await startFedDaemon(bench, W, COMPRESSION);
    const recordings = Object.entries(VIEWS).map(([id, [, path]]) => [
      id,
      recordWrites(bench, id === 'w' ? address : port, path),
    ]);
    await bench.sleep(15000);
    const mean = (sizes) =>
      sizes.slice(WRITES_LEFT_OUT).reduce((a, b) => a + b) / (sizes.length - WRITES_LEFT_OUT);
    for (const [id, recording] of recordings) {
      const writes = [...recording];
      const plain = mean(writes.map(({ text }) => text.length));
      const ours = mean(writes.map(({ size }) => size));
      bench.record(id, ours);
      bench.record(`${id}Plain`, plain);
      bench.record(`${id}Ratio`, plain / ours);
      bench.record(`${id}Zlib`, plain / mean(await zlibSizes(writes)));
    }
  },
};

export default [
  chunked,
  gzip,
  bytes,
  againstBun('bun-plain', { compressed: false, clients: 3000, atMost: 0.5 }),
  againstBun('bun-compressed', { compressed: true, clients: 1200, atMost: 0.333 }),
];
