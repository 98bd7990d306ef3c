// Private state and logs.
import { tickfan } from '../lib/contenders.js';
import { startFedDaemon } from '../lib/daemon.js';
import { hs256 } from '../lib/tokens.js';
import { checkLog } from '../lib/transcript.js';
import { connectClients, finalTranscripts, trial } from '../lib/trial.js';
import { symbol, times } from '../lib/workload.js';

const owners = {
  name: 'owners',
  title: '1,000,000 owners, of whom 10,000 are connected and get 10,000 updates/s',
  timeoutS: 90,
  figures: {
    cpu: { label: 'CPU per frame', unit: 'µs' },
    ratio: { label: 'Against a stream with only those 10,000 owners', unit: '×', atMost: 1.3 },
    p99: { label: 'Age p99', unit: 'ms' },
    memory: { label: 'Resident memory', unit: 'MB' },
  },
  async run(bench) {
    // Owner S7 has the one record S7, so checking the final values also checks for leaks.
    const { auth, header } = hs256();
    const contender = tickfan({
      auth,
      name: 'portfolio',
      stream: 'access = owner',
      source: 'owner = symbol',
      request: ([key]) => `/portfolio/stream\t${header(symbol(key))}`,
    });
    const active = bench.count(10000);
    const lists = times(active, (key) => [key]);
    const withOwners = (keys) => {
      const workload = { keys, active, rate: active, order: 'uniform' };
      return trial(bench, contender, { lists, workload, seconds: 3 });
    };
    const few = await withOwners(active);
    const many = await withOwners(bench.count(1000000));
    bench.record('cpu', many.frameUs);
    bench.record('ratio', many.frameUs / few.frameUs);
    bench.record('p99', many.ageP99);
    bench.record('memory', many.rssKb / 1024);
  },
};

const logDrop = {
  name: 'log-drop',
  title: '10,000 clients of a public log at 50 events/s',
  timeoutS: 90,
  figures: {
    steady: { label: 'Resident memory while all read', unit: 'MB' },
    stalled: { label: 'Growth when all stop reading and drop frames', unit: 'MB', atMost: 1 },
    cut: { label: 'Growth when all are then cut off for 2 s', unit: 'MB', atMost: 1 },
    back: { label: 'Growth when all have resumed', unit: 'MB' },
  },
  async run(bench) {
    // The feeder's first events fill the log, so that its own growth is not counted.
    const history = 250;
    const options = { name: 'trades', stream: `kind = log\nhistory = ${history}` };
    const rig = await startFedDaemon(bench, { keys: history, rate: 50 }, options);
    const requests = times(bench.count(10000), () => '/trades/stream');
    const load = await connectClients(bench, rig.address, requests, { receive_buffer: 4096 });
    await bench.sleep(1000);
    const steadyKb = rig.server.rssKb();
    const recordGrowth = (id) => bench.record(id, (rig.server.rssKb() - steadyKb) / 1024);
    bench.record('steady', steadyKb / 1024);

    await load.ask('reading 0');
    const blocked = async () => (await rig.metric('tickfan_clients_blocked')) === requests.length;
    await bench.until('every client to block', blocked, { everyMs: 200, timeoutMs: 30000 });
    await bench.sleep(2000);
    recordGrowth('stalled');
    await load.ask('drop');
    await bench.sleep(2000);
    recordGrowth('cut');

    await rig.feed.ask('rate 0');
    await load.ask('reading 1');
    await load.ask('connect 256');
    const transcripts = await finalTranscripts(bench, rig, load, 500);
    recordGrowth('back');
    const published = (await rig.feed.ask('counts')).reduce((a, b) => a + b);
    for (const [, transcript] of transcripts) checkLog(transcript, published);
  },
};

export default [owners, logDrop];
