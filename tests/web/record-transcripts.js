// Records docs/transcripts from the real daemon, with no use of our client. After `./dev test`:
//   node tests/web/record-transcripts.js
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import WebSocket from 'ws';
import { root, waitFor } from '../support/index.js';
import { startStreams } from './feeds.js';

function record(name, about, streams, options, play) {
  test(name, async (t) => {
    const daemon = await startStreams(t, streams, options);
    const lines = about.map((line) => `# ${line}`);
    const sent = (text) => lines.push('', `> ${text}`);
    const received = (text) =>
      lines.push(
        ...text
          .replace(/\n$/, '')
          .split('\n')
          .map((line) => `< ${line}`.trim()),
      );
    /** Feeds a state stream and waits until the table has changed. */
    const feed = async (stream, ...records) => {
      const read = async () => JSON.stringify(await daemon.snapshot(stream));
      const before = await read();
      await daemon.send(stream, ...records);
      await waitFor(async () => (await read()) !== before);
    };
    /** One SSE connection, cut when `during` returns. */
    const sse = async (path, during) => {
      const reader = await daemon.stream(path);
      await during(reader);
      reader.close();
      sent(`GET ${path}`);
      received(reader.text);
      return reader.lastId;
    };
    const final = await play({ t, daemon, sent, received, feed, sse });
    writeFileSync(join(root, `docs/transcripts/${name}.txt`), `${lines.join('\n')}\n`);
    writeFileSync(join(root, `docs/transcripts/${name}.json`), `${JSON.stringify(final, null, 2)}\n`);
  });
}

const QUOTES = [
  { id: 'AAPL', last: 189.23, bid: 189.22 },
  { id: 'MSFT', last: 410.5 },
];
const PRICES = '/stream?streams=prices&prices.symbols=aapl,MSFT,TSLA';
const finalPrices = async (daemon) => ({ records: { prices: await daemon.snapshot('prices') } });

record(
  'sse-resume',
  [
    'A snapshot and a delta. The link is then cut, and the resume brings only what was missed:',
    'a field removed, a key removed and a key that is new.',
  ],
  { prices: '' },
  {},
  async ({ daemon, feed, sse }) => {
    await feed('prices', ...QUOTES);
    const cursor = await sse(PRICES, async (reader) => {
      await reader.next();
      await feed('prices', { id: 'AAPL', last: 189.25 });
      await reader.next();
    });
    await feed('prices', { id: 'AAPL', bid: null }, { id: 'MSFT', gone: true }, { id: 'TSLA', last: 250 });
    await sse(`${PRICES}&cursor=${cursor}`, (reader) => reader.next());
    return finalPrices(daemon);
  },
);

record(
  'sse-restart',
  [
    'The daemon says bye and restarts. The new process is full, so the client waits with a ticket.',
    'Its snapshot then replaces all that the client held.',
  ],
  { prices: '' },
  { server: 'max_clients = 1' },
  async ({ daemon, feed, sse }) => {
    await feed('prices', ...QUOTES);
    const cursor = await sse(PRICES, async (reader) => {
      await reader.next();
      daemon.signal('SIGTERM');
      await reader.untilEnd();
    });
    await daemon.exited();
    await daemon.start();
    await feed('prices', { id: 'MSFT', gone: true });
    const seated = await daemon.stream(PRICES);
    const ticket = await sse(`${PRICES}&cursor=${cursor}`, (reader) => reader.untilEnd());
    seated.close();
    await daemon.waitForMetric('tickfan_clients', {}, 0);
    await sse(`${PRICES}&cursor=${ticket}`, (reader) => reader.next());
    return finalPrices(daemon);
  },
);

record(
  'sse-log-gap',
  ['A log with history = 2. Of three events that come while the client is away, one is lost.'],
  { orders: 'kind = log\nhistory = 2' },
  {},
  async ({ daemon, sse }) => {
    const path = '/stream?streams=orders';
    const orders = (...numbers) => daemon.send('orders', ...numbers.map((order) => ({ id: 'AAPL', order })));
    const witness = await daemon.stream(path);
    const cursor = await sse(path, async (reader) => {
      await reader.next('hello');
      await orders(1, 2);
      await reader.until(() => reader.log.length === 2);
    });
    await orders(3, 4, 5);
    await witness.until(() => witness.log.at(-1)?.data.order === 5);
    await sse(`${path}&cursor=${cursor}`, (reader) => reader.until(() => reader.log.length === 2));
    return { events: { orders: [1, 2, 4, 5].map((order) => ({ order })) }, missed: 1 };
  },
);

record(
  'poll',
  ['Three polls: a snapshot, nothing new, and a delta while the source is lost.'],
  { prices: '' },
  {},
  async ({ daemon, sent, received, feed }) => {
    let cursor = '';
    const poll = async () => {
      const path = PRICES.replace('stream', 'poll') + (cursor && `&cursor=${cursor}`);
      const { text, json } = await daemon.get(path);
      sent(`GET ${path}`);
      received(text);
      ({ cursor } = json);
    };
    await feed('prices', ...QUOTES);
    await poll();
    await poll();
    await feed('prices', { id: 'MSFT', last: 411 });
    await daemon.redis.stop();
    await (await daemon.stream(PRICES)).next('feed');
    await poll();
    return { ...(await finalPrices(daemon)), staleSources: ['prices'] };
  },
);

record(
  'websocket-map',
  [
    'A box in compact form. A vehicle moves, a pan brings only the difference, and a wider box',
    'turns into clusters while the selected vehicle stays.',
  ],
  { fleet: 'lat = lat\nlon = lon' },
  {},
  async ({ t, daemon, sent, received, feed }) => {
    const path = '/stream?streams=fleet&compact=1&fleet.bbox=2.2,48.8,2.5,48.9';
    await feed('fleet', ...[2.21, 2.35, 2.59].map((lon, i) => ({ id: `V${i + 1}`, lat: 48.85, lon })));
    const socket = new WebSocket(daemon.url.replace('http', 'ws') + path);
    t.after(() => socket.terminate());
    let count = 0;
    socket.on('message', (text) => (count += Boolean(received(String(text)))));
    const change = (view) => {
      const text = JSON.stringify({ view: { streams: ['fleet'], compact: '1', ...view } });
      sent(text);
      socket.send(text);
    };
    sent(`UPGRADE ${path}`);
    await waitFor(() => count === 2);
    await feed('fleet', { id: 'V2', lon: 2.36, speed: 30 });
    await waitFor(() => count === 3);
    change({ 'fleet.bbox': '2.3,48.8,2.6,48.9' });
    await waitFor(() => count === 5);
    change({ 'fleet.bbox': '0,47,5,50', 'fleet.max_points': '2', 'fleet.symbols': ['V2'] });
    await waitFor(() => count === 7);
    const { data, clusters } = (await daemon.get('/fleet/snapshot?bbox=0,47,5,50&max_points=2&symbols=V2')).json;
    return { records: { fleet: data }, clusters: { fleet: clusters } };
  },
);
