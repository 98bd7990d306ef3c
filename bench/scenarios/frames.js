// What one frame costs, and how fresh it is.
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:http';
import { releases } from '../../tests/support/releases.js';
import { floor, nchan, pricesRequest, tickfan, tickfanBehindNginx } from '../lib/contenders.js';
import { hs256 } from '../lib/tokens.js';
import { bottleneck, pairs, trial } from '../lib/trial.js';
import { W, WATCHLIST_SIZE, symbol, times, watchlists } from '../lib/workload.js';

const w = {
  name: 'w',
  title: 'W with 5,000 clients over TCP',
  timeoutS: 270,
  figures: {
    cpu: { label: 'CPU per frame', unit: 'µs' },
    floor: { label: 'CPU per frame of the `send` floor', unit: 'µs' },
    ratio: { label: 'Against the floor', unit: '×', atMost: 1.2 },
    user: { label: 'User time per frame', unit: 'µs' },
    floorUser: { label: 'User time per frame of the floor', unit: 'µs' },
    p50: { label: 'Age p50', unit: 'ms', atMost: 30 },
    p99: { label: 'Age p99', unit: 'ms', atMost: 120 },
    delivered: { label: 'Frames received of those due', unit: '%', atLeast: 95 },
    bytes: { label: 'Frame size', unit: 'bytes' },
    memory: { label: 'Resident memory per client', unit: 'KB', atMost: 1 },
    symbols: { label: 'CPU per frame with 20,000 symbols, against W', unit: '×', atMost: 1.3 },
    rate: { label: 'CPU per frame at 19,000 updates/s, against W', unit: '×', atMost: 1.3 },
  },
  async run(bench) {
    const options = { clients: bench.count(5000), seconds: 2 };
    let last;
    const plain = async () => (last = await trial(bench, tickfan(), { ...options, seconds: 3 }));
    const bare = () => trial(bench, floor(last), { ...options, seconds: 3 });
    await pairs(bench, 9, plain, bare, (ours, least) => {
      bench.record('cpu', ours.frameUs);
      bench.record('floor', least.frameUs);
      bench.record('ratio', ours.frameUs / least.frameUs);
      bench.record('user', ours.frameUserUs);
      bench.record('floorUser', least.frameUserUs);
      bench.record('p50', ours.ageP50, bottleneck(ours));
      bench.record('p99', ours.ageP99, bottleneck(ours));
      bench.record('delivered', ours.delivered * 100);
      bench.record('bytes', ours.frameBytes);
      bench.record('memory', ours.clientKb);
    });
    const costWith = async (change) =>
      (await trial(bench, tickfan(), { ...options, workload: { ...W, ...change } })).frameUs;
    await bench.repeat(async () => {
      const wide = await costWith({ keys: W.keys * 10 });
      const usual = await costWith({});
      bench.record('symbols', wide / usual);
      bench.record('rate', (await costWith({ rate: W.rate * 10 })) / usual);
    });
  },
};

const latest = releases.at(-1);
const PAIRS = 8;

const release = {
  name: 'release',
  title: `W with 5,000 clients over TCP, against the release ${latest.name}`,
  timeoutS: 180,
  missing: () => !existsSync(latest.binary) && 'the release is not built: that needs git history',
  figures: {
    cpu: { label: 'CPU per frame', unit: 'µs' },
    released: { label: 'CPU per frame of the release', unit: 'µs' },
    ratio: { label: 'Against the release', unit: '×', atMost: 1 },
  },
  async run(bench) {
    const options = { clients: bench.count(5000), seconds: 3 };
    const old = { ...tickfan({ binary: latest.binary }), label: `tickfan ${latest.name}, TCP` };
    const side = (contender) => () => trial(bench, contender, options);
    await pairs(bench, PAIRS, side(tickfan()), side(old), (ours, released) => {
      bench.record('cpu', ours.frameUs);
      bench.record('released', released.frameUs);
      bench.record('ratio', ours.frameUs / released.frameUs);
    });
  },
};

function recordAgainstPlain(bench, ours, plain) {
  bench.record('cpu', ours.frameUs);
  bench.record('plain', plain.frameUs);
  bench.record('ratio', ours.frameUs / plain.frameUs);
  bench.record('bytes', ours.frameBytes / plain.frameBytes);
}

const computed = {
  name: 'computed',
  title: 'W with 5,000 clients over TCP, and one computed field',
  timeoutS: 180,
  figures: {
    cpu: { label: 'CPU per frame', unit: 'µs' },
    plain: { label: 'CPU per frame without it', unit: 'µs' },
    ratio: { label: 'Against W without it', unit: '×', atMost: 1.05 },
    bytes: { label: 'Frame size, against W', unit: '×' },
  },
  async run(bench) {
    const options = { clients: bench.count(5000), seconds: 3 };
    const withChange = {
      ...tickfan({ stream: 'field.change = (last - 500) / 500 * 100 round 3' }),
      label: 'tickfan with a computed field, TCP',
    };
    // The price is in cents, so the result has no more than three decimals.
    const derive = ({ last }) => ({ change: (Math.round(last * 100) - 50000) / 500 });
    const side = (contender, computes) => () => trial(bench, contender, { ...options, computes });
    await pairs(bench, PAIRS, side(withChange, derive), side(tickfan()), (ours, plain) =>
      recordAgainstPlain(bench, ours, plain),
    );
  },
};

const EXCHANGES = 20;
const exchangeOf = (key) => `X${key % EXCHANGES}`;
// Each of the sets lacks two exchanges.
const exchangesOf = (client) => times(EXCHANGES - 2, (i) => exchangeOf(client + i));

const allow = {
  name: 'allow',
  title: 'W with 5,000 clients over TCP, and `allow` over 20 sets of exchanges',
  timeoutS: 180,
  figures: {
    cpu: { label: 'CPU per frame', unit: 'µs' },
    plain: { label: 'CPU per frame without it', unit: 'µs' },
    ratio: { label: 'Against W without it', unit: '×', atMost: 1.15 },
    bytes: { label: 'Frame size, against W', unit: '×' },
    memory: { label: 'Resident memory per client', unit: 'KB', atMost: 1.5 },
  },
  async run(bench) {
    const asked = watchlists(bench.count(5000));
    const listings = times(W.keys, (key) => ({ symbol: symbol(key), exchange: exchangeOf(key) }));
    const api = createServer((_, response) => response.end(JSON.stringify(listings)));
    await once(api.listen(0, '127.0.0.1'), 'listening');
    bench.defer(() => api.close());
    const url = `http://127.0.0.1:${api.address().port}/`;
    const { auth, header } = hs256();
    const withAllow = {
      ...tickfan({
        auth,
        stream: 'access = token\nallow = exchange == $token.exchanges',
        more: `[source listings]\nstream = prices\nload = ${url}\nformat = json\nkey = symbol`,
        request: (_, i) =>
          `${pricesRequest(asked[i])}\t${header(`user${i}`, { exchanges: exchangesOf(i) })}`,
      }),
      label: 'tickfan with allow, TCP',
    };
    // A client must end with exactly these, so the check of its values also finds leaks.
    const lists = asked.map((keys, i) =>
      keys.filter((key) => exchangesOf(i).includes(exchangeOf(key))),
    );
    const computes = (_, name) => ({ exchange: exchangeOf(Number(name.slice(1))) });
    const allowed = () => trial(bench, withAllow, { lists, computes, seconds: 3 });
    const open = () => trial(bench, tickfan(), { lists: asked, seconds: 3 });
    await pairs(bench, PAIRS / 2, allowed, open, (ours, plain) => {
      recordAgainstPlain(bench, ours, plain);
      bench.record('memory', ours.clientKb);
    });
  },
};

const oneChannel = nchan({ conflated: true, oneChannel: true });

const oneView = {
  name: 'one-view',
  title: '4,000 clients on one view',
  missing: oneChannel.missing,
  figures: {
    cpu: { label: 'CPU per write', unit: 'µs' },
    nchan: { label: 'CPU per write of Nchan on one channel', unit: 'µs' },
    ratio: { label: 'Against Nchan', unit: '×', atMost: 1 },
  },
  run: (bench) =>
    bench.repeat(async () => {
      const everything = times(WATCHLIST_SIZE, (key) => key);
      const lists = times(bench.count(4000), () => everything);
      const options = { lists, seconds: 2, workload: { keys: WATCHLIST_SIZE, rate: 200 } };
      const ours = await trial(bench, tickfan(), options);
      const theirs = await trial(bench, oneChannel, options);
      bench.record('cpu', ours.frameUs);
      bench.record('nchan', theirs.frameUs);
      bench.record('ratio', ours.frameUs / theirs.frameUs);
    }),
};

function behindNginx(unix) {
  return {
    name: `nginx-${unix ? 'unix' : 'tcp'}`,
    title: `W with 2,500 clients through nginx, ${unix ? 'Unix socket' : 'TCP'} upstream`,
    figures: {
      cpu: { label: "tickfan's CPU per frame", unit: 'µs' },
      nginx: { label: "nginx's CPU per frame", unit: 'µs' },
      p50: { label: 'Age p50', unit: 'ms' },
      p99: { label: 'Age p99', unit: 'ms' },
      delivered: { label: 'Frames received of those due', unit: '%', atLeast: 95 },
    },
    async run(bench) {
      const options = { clients: bench.count(2500), seconds: 3 };
      const result = await trial(bench, tickfanBehindNginx({ unix }), options);
      bench.record('cpu', result.frameUs);
      bench.record('nginx', result.proxyFrameUs);
      bench.record('p50', result.ageP50, bottleneck(result));
      bench.record('p99', result.ageP99, bottleneck(result));
      bench.record('delivered', result.delivered * 100);
    },
  };
}

export default [w, release, computed, allow, oneView, behindNginx(false), behindNginx(true)];
