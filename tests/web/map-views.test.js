// Boxes, end to end: the client reads the real daemon over each transport.
import assert from 'node:assert/strict';
import test from 'node:test';
import WebSocket from 'ws';
import { waitFor, waitForEqual } from '../support/index.js';
import { signToken } from '../support/tokens.js';
import { TRANSPORTS, openFeed, startStreams } from './feeds.js';

const MAP = 'lat = lat\nlon = lon';
const PARIS = [2.2, 48.8, 2.5, 48.9];
const BERLIN = [13.2, 52.4, 13.6, 52.6];
const inParis = (id, more) => ({ id, lat: 48.85, lon: 2.35, ...more });
const inBerlin = (id, more) => ({ id, lat: 52.5, lon: 13.4, ...more });
const crowd = (count, make) => Array.from({ length: count }, (_, i) => make(`V${i}`, { lon: 2.25 + i / 100 }));

/** Each case has a stream of its own for each transport, so all run at once. */
const cases = {
  async 'a vehicle enters whole, and leaves by moving, removal or losing its position'({ send, open }) {
    await send(inParis('A'), inParis('B'), inParis('C'), inBerlin('D', { speed: 3 }), {
      id: 'NOWHERE',
      lat: 91,
      lon: 2.35,
    });
    const screen = open({ bbox: PARIS }, { compact: true });
    await screen.untilKeys('A', 'B', 'C');
    await send(inBerlin('A'), { id: 'B', gone: true }, { id: 'C', lat: null }, inParis('D'));
    await waitForEqual(screen.held, { D: { lat: 48.85, lon: 2.35, speed: 3 } });
  },

  async 'a pan keeps the selected vehicle, with only the fields asked for'({ send, open }) {
    await send(inParis('A', { speed: 1 }), inParis('B', { speed: 2 }), inBerlin('C', { speed: 3 }));
    const screen = open({ bbox: PARIS, fields: ['speed'] });
    await screen.untilKeys('A', 'B');
    screen.setView({ bbox: BERLIN, symbols: ['a'], fields: ['speed'] });
    await waitForEqual(screen.held, { A: { speed: 1 }, C: { speed: 3 } });
  },

  async 'clusters start above max_points and end at 80% of it'({ send, open }) {
    await send(...crowd(11, inParis), inBerlin('PICKED'));
    const screen = open({ bbox: PARIS, max_points: 10, symbols: ['PICKED'] });
    await waitForEqual(screen.clustered, 11);
    await screen.untilKeys('PICKED');
    for (const { lat, lon } of screen.clusters())
      assert.ok(Math.abs(lat - 48.85) < 0.02 && lon > 2.24 && lon < 2.36, `${lat}, ${lon}`);
    await send(inBerlin('V10'), inBerlin('V9'));
    await waitForEqual(screen.clustered, 9);
    await send(inBerlin('V8'));
    await screen.untilKeys('PICKED', 'V0', 'V1', 'V2', 'V3', 'V4', 'V5', 'V6', 'V7');
    assert.equal(screen.clusters(), undefined);
  },

  async 'boxes at the 180th meridian and the poles'({ send, open }) {
    const places = {
      EAST: [-17, 179.9],
      WEST: [-17, -179.9],
      ON: [-17, 180],
      FAR: [-17, 0],
      NORTH: [90, 45],
      SOUTH: [-90, -180],
    };
    await send(...Object.entries(places).map(([id, [lat, lon]]) => ({ id, lat, lon })));
    const boxes = [
      ['179,-18,-179,-16', 'EAST', 'ON', 'WEST'],
      ['-180,89,180,90', 'NORTH'],
      ['179,-18,181,-16', 'EAST', 'ON', 'WEST'],
      ['-180,-90,180,-89', 'SOUTH'],
      ['-541,-18,-539,-16', 'EAST', 'ON', 'WEST'],
      ['359,-18,361,-16', 'FAR'],
      ['-400,-90,400,90', ...Object.keys(places).sort()],
    ];
    await Promise.all(boxes.map(([bbox, ...keys]) => open({ bbox }).untilKeys(...keys)));
  },

  async 'a tenant sees and counts only its own, within its grants'({ send, open, stream }) {
    const of = (user) => (id, more) => inParis(`${user}-${id}`, { user, ...more });
    await send(...crowd(12, of('big')), ...crowd(3, of('small')));
    const as = (claims, max_points) => open({ bbox: PARIS, max_points }, { token: () => signToken(claims) });
    await waitForEqual(as({ sub: 'big' }, 5).clustered, 12);
    await as({ sub: 'small' }, 5).untilKeys('small-V0', 'small-V1', 'small-V2');
    const granted = { sub: 'big', tickfan: { [stream]: { prefix: ['big-V1'] } } };
    await as(granted, 5).untilKeys('big-V1', 'big-V10', 'big-V11');
    await waitForEqual(as(granted, 2).clustered, 3);
  },

  async 'a vehicle that expires leaves'({ send, open }) {
    await send(inParis('A'));
    const screen = open({ bbox: PARIS });
    await waitFor(async () => (await send(inParis('A'))) && screen.held().A);
    await screen.untilKeys();
  },
};

test('a box', { concurrency: true }, async (t) => {
  const runs = Object.keys(cases).flatMap((name, i) =>
    TRANSPORTS.map((transport) => ({ name, transport, stream: `${transport}${i}` })),
  );
  const settings = (name) =>
    [MAP, /tenant/.test(name) ? 'access = owner' : '', /expires/.test(name) ? 'ttl = 1s' : ''].join('\n');
  const daemon = await startStreams(t, Object.fromEntries(runs.map(({ name, stream }) => [stream, settings(name)])));

  await Promise.all(
    runs.map(({ name, transport, stream }) =>
      t.test(`${transport}: ${name}`, (t) => {
        const open = (view, options) => {
          const feed = openFeed(t, daemon, { streams: { [stream]: view }, transports: [transport], ...options });
          return {
            held: () => feed.held(stream),
            clusters: () => feed.clusters(stream),
            clustered: () => feed.clusters(stream)?.reduce((sum, { count }) => sum + count, 0),
            setView: (next) => feed.setView(stream, next),
            untilKeys: (...keys) => waitForEqual(() => [...feed.records(stream).keys()].sort(), keys),
          };
        };
        return cases[name]({ stream, open, send: (...records) => daemon.send(stream, ...records) });
      }),
    ),
  );
});

test('on the wire', async (t) => {
  const source = 'field.lat = lat round 5\nfield.lon = lon round 5';
  const daemon = await startStreams(t, { fleet: MAP }, { source });
  await daemon.send('fleet', inParis('STAYS'), inParis('LEAVES', { lon: 2.21 }), inParis('ENTERS', { lon: 2.59 }));
  await waitFor(async () => (await daemon.snapshot('fleet')).ENTERS);

  await t.test('a pan over WebSocket sends only the difference', async (t) => {
    const frames = [];
    const socket = new WebSocket(`${daemon.url.replace('http', 'ws')}/fleet/stream?bbox=${PARIS}`);
    t.after(() => socket.terminate());
    socket.on('message', (text) => frames.push(JSON.parse(text).data));
    await waitFor(() => frames.length === 2);
    socket.send(JSON.stringify({ view: { bbox: '2.3,48.8,2.6,48.9' } }));
    await waitFor(() => frames.length === 4);
    assert.deepEqual([frames[2].resumed, frames[3].snapshot], [true, undefined]);
    assert.deepEqual(frames[3].data, { LEAVES: null, ENTERS: { lat: 48.85, lon: 2.59 } });
  });

  await t.test('jitter sends nothing, and a compact move takes at most 40 bytes', async () => {
    const reader = await daemon.stream(`/fleet/stream?bbox=${PARIS}&compact=1`);
    const { codes } = await reader.next();
    await daemon.send('fleet', inParis('STAYS', { lat: 48.850001 }), {
      id: 'LEAVES',
      lat: 48.851234,
      lon: 2.212345678,
    });
    const { data } = await reader.next();
    assert.deepEqual(Object.keys(data), ['LEAVES']);
    assert.deepEqual(Object.fromEntries(Object.entries(data.LEAVES).map(([code, value]) => [codes[code], value])), {
      lat: 48.85123,
      lon: 2.21235,
    });
    assert.ok(JSON.stringify(data).length - 1 <= 40);
  });

  await t.test('records with no valid position are in no box, and are counted until they get one', async () => {
    const unplaced = (count) => daemon.waitForMetric('tickfan_keys_unplaced', { stream: 'fleet' }, count);
    await daemon.send('fleet', { id: 'HALF', lat: 48.85 }, inParis('WILD', { lat: 91 }));
    await unplaced(2);
    const { data } = (await daemon.get('/fleet/snapshot?bbox=-180,-90,180,90')).json;
    assert.deepEqual(Object.keys(data).sort(), ['ENTERS', 'LEAVES', 'STAYS']);
    await daemon.send('fleet', inParis('HALF'), { id: 'WILD', gone: true });
    await unplaced(0);
  });

  await t.test('a malformed box is a 400 that shows the right form', async () => {
    for (const route of ['stream', 'poll', 'snapshot']) {
      for (const bbox of ['1,2,3', '1,2,3,4,5', 'a,b,c,d', '0,50,1,40', '0,0,NaN,1', '0,0,1e999,1', '0;0;1;1']) {
        const response = await daemon.open(`/fleet/${route}?bbox=${bbox}`);
        response.destroy();
        assert.equal(response.statusCode, 400, `${route} ${bbox}`);
      }
      assert.match((await daemon.get(`/fleet/${route}?bbox=1,2,3`)).json.message, /west,south,east,north/);
    }
  });
});
