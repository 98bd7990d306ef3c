// Views should cost by what they are sent, and not by the size of their list, table or log.
import { Agent, request } from 'node:http';
import { meter } from '../lib/child.js';
import { startDaemon, startOnRedis } from '../lib/daemon.js';
import { connectRedis, startRedis } from '../lib/brokers.js';
import { startProbe } from '../lib/probe.js';
import { hs256 } from '../lib/tokens.js';
import { symbol, times } from '../lib/workload.js';

const RECORDS_PER_MESSAGE = 10000;
const DRAINED = 'tickfan_updates_drained_total';

// `publish(records, channel)` returns once the table has them.
async function startOnJson(bench, options) {
  const daemon = await startOnRedis(bench, { source: 'format = json', ...options });
  const redis = await connectRedis(bench, daemon.redis);
  const send = (records, channel = 'feed') =>
    redis.command('PUBLISH', channel, JSON.stringify(records));
  const publish = async (records, channel) => {
    const due = (await daemon.metric(DRAINED)) + records.length;
    for (let i = 0; i < records.length; i += RECORDS_PER_MESSAGE)
      await send(records.slice(i, i + RECORDS_PER_MESSAGE), channel);
    await bench.until('the records', async () => (await daemon.metric(DRAINED)) >= due);
  };
  return { ...daemon, send, publish };
}

// Gives a function that posts a view, and resolves to the response.
function poster(bench, { address }, headers) {
  const agent = new Agent({ keepAlive: true });
  bench.defer(() => agent.destroy());
  return (path, view) =>
    new Promise((resolve, reject) => {
      const options = { host: '127.0.0.1', port: address, path, method: 'POST', agent, headers };
      const onResponse = (response) =>
        response.statusCode === 200
          ? resolve(response.setEncoding('utf8'))
          : reject(new Error(`${path} gave ${response.statusCode}`));
      request(options, onResponse).on('error', reject).end(JSON.stringify(view));
    });
}

const bodyOf = async (response) => JSON.parse((await (await response).toArray()).join(''));
const pricesOf = (keys, last) => keys.map((key) => ({ symbol: key, last }));

const prefix = {
  name: 'narrow-prefix',
  title: '100 keys by `prefix` among 300,000, against the same by `symbols`',
  repeated: true,
  timeoutS: 180,
  figures: {
    snapshot: { label: 'CPU per snapshot', unit: '×', atMost: 3 },
    delta: { label: 'CPU per delta, after every key has changed', unit: '×', atMost: 3 },
  },
  async run(bench) {
    const wanted = times(100, (key) => `S1.${key}`);
    const keys = [...times(bench.count(300000) - wanted.length, symbol), ...wanted];
    const daemon = await startOnJson(bench, { stream: 'max_keys = 300000' });
    const post = poster(bench, daemon);
    const poll = (view) => bodyOf(post('/prices/poll', view));
    const views = [{ prefix: 'S1.' }, { symbols: wanted }];
    await daemon.publish(pricesOf(keys, 1));
    const cursors = await Promise.all(views.map(async (view) => (await poll(view)).cursor));
    await daemon.publish(pricesOf(keys, 2));

    const costOf = async (view) => {
      const used = meter(daemon.server);
      for (let i = 0; i < bench.count(500); i++) {
        const [{ data: frame }] = (await poll(view)).events;
        const isRight = wanted.every((key) => frame.data[key].last === 2);
        if (!isRight || Object.keys(frame.data).length > 100 || !frame.snapshot === !view.cursor)
          throw new Error(`a poll gave ${JSON.stringify(frame)}`);
      }
      return used().cpuUs;
    };
    const ratioOf = async ([byPrefix, byName]) => (await costOf(byPrefix)) / (await costOf(byName));
    bench.record('snapshot', await ratioOf(views));
    bench.record('delta', await ratioOf(views.map((view, i) => ({ ...view, cursor: cursors[i] }))));
  },
};

// Gives a function that waits until the stream has brought a text, and resolves to all that came.
function watch(stream) {
  let unread = '';
  let check = () => {};
  stream.on('error', () => check());
  stream.on('data', (text) => {
    unread += text;
    check();
  });
  return (text) =>
    new Promise((resolve, reject) => {
      check = () => {
        if (stream.destroyed) reject(new Error('a stream was cut'));
        if (!unread.includes(text)) return;
        resolve(unread);
        [unread, check] = ['', () => {}];
      };
      check();
    });
}

const WARM_ROUNDS = 6;
const ROUNDS = 18;
const PARKED_AFTER_MS = 250;

// CPU microseconds for a frame of five of `keys`, while 200 other keys change too. Each client has
// a further key, so that none shares its view. `beforeRound` may change what the views are.
async function frameCost(bench, daemon, post, { keys, view, beforeRound }) {
  const watched = times(5, (i) => keys[Math.floor((i * keys.length) / 5)]);
  const others = times(200, (key) => `OTHER${key}`);
  await daemon.publish(pricesOf(keys, 0));
  const open = async (i) => {
    const symbols = [...(view.symbols?.slice(0, -1) ?? []), `OWN${i}`];
    return watch(await post('/prices/stream', { ...view, symbols }));
  };
  const streams = await Promise.all(times(bench.count(100), open));
  const play = async (round) => {
    await beforeRound?.(round);
    await daemon.send(pricesOf([...others, ...watched], round));
    await Promise.all(streams.map((brings) => brings(`"${watched[0]}":{"last":${round}}`)));
    if (round % 2 === 0) await bench.sleep(PARKED_AFTER_MS);
  };
  for (let round = 1; round <= WARM_ROUNDS; round++) await play(round);
  const used = meter(daemon.server);
  for (let round = 1; round <= ROUNDS; round++) await play(WARM_ROUNDS + round);
  return used().cpuUs / ROUNDS / streams.length;
}

function longAgainstShort(name, title, length, costOf) {
  return {
    name,
    title,
    repeated: true,
    timeoutS: 180,
    figures: {
      cpu: { label: 'CPU per frame', unit: 'µs' },
      ratio: { label: 'Against a tenth as many', unit: '×', atMost: 2 },
    },
    async run(bench) {
      const costWith = (count) => bench.scope(() => costOf(bench, times(count, symbol)));
      const [short, long] = [await costWith(length / 10), await costWith(length)];
      bench.record('cpu', long);
      bench.record('ratio', long / short);
    },
  };
}

const watchlist = longAgainstShort(
  'narrow-watchlist',
  'Watchlists of 10,000 symbols, of which five change',
  10000,
  async (bench, keys) => {
    const daemon = await startOnJson(bench);
    return frameCost(bench, daemon, poster(bench, daemon), { keys, view: { symbols: keys } });
  },
);

const follow = longAgainstShort(
  'narrow-follow',
  '`follow` of 20,000 holdings, of which five change price',
  20000,
  async (bench, keys) => {
    const { auth, header } = hs256();
    const holdings = await startRedis(bench);
    const more = [
      '[stream held]\naccess = owner\nmax_keys = 30000',
      `[source held]\nstream = held\nredis = ${holdings.url}\nchannels = held`,
      'format = json\nowner = owner',
    ].join('\n');
    const daemon = await startOnJson(bench, { auth, more });
    const redis = await connectRedis(bench, holdings);
    const buy = (bought) => {
      const records = bought.map((key) => ({ owner: 'ann', symbol: key, quantity: 1 }));
      return redis.command('PUBLISH', 'held', JSON.stringify(records));
    };
    await buy(keys);
    await bench.until('the holdings', async () => (await daemon.metric(DRAINED)) === keys.length);
    const post = poster(bench, daemon, Object.fromEntries([header('ann').split(': ')]));
    const beforeRound = (round) => round % 3 === 0 && buy([`NEW${round}`]);
    return frameCost(bench, daemon, post, { keys, view: { follow: 'held' }, beforeRound });
  },
);

const WEBSOCKET_HEADERS = {
  connection: 'Upgrade',
  upgrade: 'websocket',
  'sec-websocket-version': 13,
  'sec-websocket-key': Buffer.alloc(16).toString('base64'),
};

// The body of the response, or the bytes of the WebSocket.
function openRaw(bench, { address }, path, headers) {
  return new Promise((resolve, reject) => {
    const take = (stream) => {
      bench.defer(() => stream.destroy());
      resolve(stream.setEncoding('latin1'));
    };
    const onUpgrade = (response, socket, head) => {
      socket.unshift(head);
      take(socket);
    };
    const options = { host: '127.0.0.1', port: address, path, headers };
    request(options, take).on('upgrade', onUpgrade).on('error', reject).end();
  });
}

const TRANSPORTS = {
  poll: ['a poll', 'poll'],
  sse: ['SSE', 'stream'],
  websocket: ['a WebSocket', 'stream', WEBSOCKET_HEADERS],
};

const log = {
  name: 'narrow-log',
  title: 'Resuming for one event in a log of 1,000,000',
  repeated: true,
  timeoutS: 180,
  figures: Object.fromEntries(
    Object.entries(TRANSPORTS).map(([id, [name]]) => [
      id,
      { label: `Longest loop pass for ${name}, as the wait for \`/healthz\``, unit: 'ms', atMost: 20 },
    ]),
  ),
  async run(bench) {
    const count = bench.count(1000000);
    const server = await startRedis(bench);
    const redis = await connectRedis(bench, server);
    const add = (key) => redis.command('XADD', 'feed', '*', 'value', `{"symbol":"${key}"}`);
    const sections = [
      `[stream trades]\nkind = log\nhistory = ${count + 1}\nmax_memory = 1GB`,
      `[source feed]\nstream = trades\nredis = ${server.url}\nredis_streams = feed\nformat = json`,
    ];
    const replicas = [];
    for (let i = 0; i < 2; i++) replicas.push(await startDaemon(bench, sections.join('\n')));
    const post = poster(bench, replicas[0]);
    const cursorNow = async () => (await bodyOf(post('/trades/poll', { symbols: ['RARE'] }))).cursor;
    const untilRead = async (events) => {
      for (const { metric } of replicas)
        await bench.until('the events', async () => (await metric('tickfan_log_events')) === events);
    };
    const longestPass = async ([, route, headers], replica, cursor) => {
      const stopProbe = await startProbe(bench, replica.adminPort, '/healthz', 1);
      const path = `/trades/${route}?symbols=RARE&cursor=${cursor}`;
      const text = await watch(await openRaw(bench, replica, path, headers))('"key":"RARE"');
      if (text.match(/"seq":|"missed":/g).length !== 1) throw new Error(`got ${text.slice(0, 500)}`);
      return stopProbe();
    };

    await Promise.all(replicas.map((replica) => replica.ready()));
    const start = await cursorNow();
    const script = `for n = 1, ARGV[1] do
      redis.call('XADD', 'feed', '*', 'value', '{"symbol":"S' .. n % 2000 .. '"}')
    end`;
    for (let i = 0; i < count; i += RECORDS_PER_MESSAGE)
      await redis.command('EVAL', script, 0, Math.min(RECORDS_PER_MESSAGE, count - i));
    await untilRead(count);
    const end = await cursorNow();
    await add('RARE');
    await untilRead(count + 1);
    for (const [id, transport] of Object.entries(TRANSPORTS)) {
      const far = await longestPass(transport, replicas[0], start);
      bench.record(id, Math.max(far, await longestPass(transport, replicas[1], end)));
    }
  },
};

export default [prefix, watchlist, follow, log];
