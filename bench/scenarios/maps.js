// A fleet of which 500 vehicles move each second, watched at one frame a second.
import { floor } from '../lib/contenders.js';
import { startFedDaemon } from '../lib/daemon.js';
import { untilListening } from '../lib/listening.js';
import { checkState, finalState, framesOf } from '../lib/transcript.js';
import { connectClients, finalTranscripts, measure, trial } from '../lib/trial.js';
import { seededRandom, times } from '../lib/workload.js';

// The square degree over which bench/src/workload.c spreads the fleet.
const [SOUTH, WEST] = [40, -74];
const INTERVAL_MS = 1000;
const SECONDS = 3;

function startFleet(bench, vehicles) {
  const workload = { fleet: 1, order: 'uniform', keys: vehicles, rate: 500 };
  return startFedDaemon(bench, workload, {
    name: 'fleet',
    stream: 'lat = lat\nlon = lon',
    source: 'format = json\nkey = id\nfield.lat = position.lat\nfield.lon = position.lon',
  });
}

// From 3% to 15% of the fleet's width: few enough vehicles that none is sent clusters.
function viewports(count) {
  const random = seededRandom();
  return times(count, () => {
    const width = 0.03 + random() * 0.12;
    const height = width * 0.6;
    const [west, south] = [WEST + random() * (1 - width), SOUTH + random() * (1 - height)];
    return [west, south, west + width, south + height].map((degrees) => Number(degrees.toFixed(4)));
  });
}

const request = (box) =>
  `/fleet/stream?bbox=${box.join(',')}&interval=1s&compact=1&max_points=5000`;

function isInside([west, south, east, north], { lat, lon }, margin = 0) {
  const between = (low, value, high) => value >= low - margin && value <= high + margin;
  return between(south, lat, north) && between(west, lon, east);
}

// The most that docs/maps.md lets a screen be sent around its box, in degrees.
const marginOf = ([west, south, east, north]) => Math.max(east - west, 2 * (north - south)) / 7;

async function checkScreens(bench, rig, load, boxes, vehicles) {
  const transcripts = await finalTranscripts(bench, rig, load, INTERVAL_MS + 200);
  const published = await rig.feed.ask(`values ${vehicles}`);
  const fleet = Object.keys(published);
  for (const [index, transcript] of transcripts) {
    const box = boxes[index];
    checkState(finalState(transcript), published, {
      required: fleet.filter((key) => isInside(box, published[key])),
      allowed: (key) => key in published && isInside(box, published[key], marginOf(box)),
    });
  }
  return transcripts;
}

function watch(bench, vehicles, boxes) {
  return bench.scope(async () => {
    bench.progress(`${vehicles} vehicles, ${boxes.length} screens`);
    const rig = await startFleet(bench, vehicles);
    const load = await connectClients(bench, rig.address, boxes.map(request));
    await bench.sleep(INTERVAL_MS);
    const result = await measure(bench, rig, load, SECONDS);
    return { ...result, transcripts: await checkScreens(bench, rig, load, boxes, vehicles) };
  });
}

function screens(vehicles) {
  return {
    name: `map-${vehicles}`,
    title: `${vehicles.toLocaleString('en')} vehicles, screens on random viewports`,
    timeoutS: 150,
    figures: {
      few: { label: 'Core in use with 1,400 screens', unit: '%' },
      many: { label: 'Core in use with 10,000 screens', unit: '%' },
      cpu: { label: 'CPU per frame with 10,000 screens', unit: 'µs' },
      ratio: { label: 'Against the `send` floor', unit: '×', atMost: 1.5 },
      traffic: { label: 'Traffic per screen', unit: 'bytes/s' },
    },
    async run(bench) {
      const few = await watch(bench, vehicles, viewports(bench.count(1400)));
      bench.record('few', few.cpuPercent);
      const clients = bench.count(10000);
      await bench.repeat(async () => {
        const many = await watch(bench, vehicles, viewports(clients));
        const bare = floor({ frameBytes: many.frameBytes, intervalMs: INTERVAL_MS });
        const least = await trial(bench, bare, { clients, seconds: SECONDS });
        bench.record('many', many.cpuPercent);
        bench.record('cpu', many.frameUs);
        bench.record('ratio', many.frameUs / least.frameUs);
        bench.record('traffic', many.bytes / many.seconds / clients);
      });
    },
  };
}

const wholeFleet = {
  name: 'map-bytes',
  title: 'One screen with all 5,000 vehicles in view, compact',
  figures: {
    vehicle: { label: 'Per moved vehicle, framing included', unit: 'bytes', atMost: 40 },
    traffic: { label: 'Traffic', unit: 'bytes/s' },
  },
  async run(bench) {
    const result = await watch(bench, 5000, [[WEST - 0.1, SOUTH - 0.1, WEST + 1.1, SOUTH + 1.1]]);
    const events = result.transcripts[0][1].split(/(?<=\n\n)/);
    const deltas = events.slice(
      events.findLastIndex((event) => /"(snapshot|more)":/.test(event)) + 2,
    );
    const text = deltas.join('');
    const moved = framesOf(text).reduce(
      (total, frame) => total + Object.keys(frame.data).length,
      0,
    );
    bench.record('vehicle', text.length / moved);
    bench.record('traffic', result.bytes / result.seconds);
  },
};

const page = {
  name: 'map-page',
  title: "The demo's map page in Chromium, with the whole fleet in view",
  figures: {
    vehicles: { label: 'Vehicles drawn' },
    share: { label: 'Main thread in use', unit: '%', atMost: 7 },
  },
  async run(bench) {
    const { measureMapPage } = await import('../map-page.js');
    const [port, admin] = [await bench.port(), await bench.port()];
    const args = ['demo', '--listen', `127.0.0.1:${port}`, '--admin', `127.0.0.1:${admin}`];
    await untilListening(bench, bench.spawn(bench.tickfan, args, { core: 'server' }), port);
    const result = await measureMapPage({ url: `http://127.0.0.1:${port}`, seconds: 8 });
    bench.record('vehicles', result.vehicles);
    bench.record('share', result.mainThreadPercent);
  },
};

export default [screens(5000), screens(50000), wholeFleet, page];
