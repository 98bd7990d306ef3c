// What clients cost in memory, and while they have nothing to be sent.
import { tickfan } from '../lib/contenders.js';
import { bottleneck, trial } from '../lib/trial.js';
import { W, times, watchlists } from '../lib/workload.js';

const HEARTBEAT_S = 20;

const memory = {
  name: 'memory',
  title: 'W with 18,000 clients over a Unix socket, from Redis',
  figures: {
    total: { label: 'Resident memory', unit: 'MB', atMost: 35 },
    client: { label: 'Resident memory per client', unit: 'KB', atMost: 1 },
  },
  async run(bench) {
    const options = { clients: bench.count(18000), seconds: 3 };
    const result = await trial(bench, tickfan({ unix: true }), options);
    bench.record('total', result.rssKb / 1024);
    bench.record('client', result.clientKb);
  },
};

const quiet = {
  name: 'quiet',
  title: '18,000 clients on quiet symbols while the feed is busy',
  figures: { cpu: { label: 'Core in use, heartbeats included', unit: '%', atMost: 3 } },
  async run(bench) {
    const lists = watchlists(bench.count(18000)).map((list) => list.map((key) => key + W.keys));
    const workload = { ...W, keys: W.keys * 2, active: W.keys };
    const result = await trial(bench, tickfan(), { lists, workload, seconds: HEARTBEAT_S });
    bench.record('cpu', result.cpuPercent);
  },
};

const wake = {
  name: 'wake',
  title: 'An update to a view that has been quiet for an interval',
  figures: {
    p50: { label: 'Age p50', unit: 'ms' },
    p99: { label: 'Age p99 (a tick, and 5 ms to pass Redis)', unit: 'ms', atMost: 15 },
  },
  async run(bench) {
    // Each client has one symbol, which changes every 437 ms: out of step with the phases.
    const keys = 830;
    const lists = times(bench.count(2000), (i) => [i % keys]);
    const workload = { keys, rate: W.rate, order: 'turns' };
    const result = await trial(bench, tickfan(), { lists, workload, seconds: 3 });
    bench.record('p50', result.ageP50);
    bench.record('p99', result.ageP99, bottleneck(result));
  },
};

export default [memory, quiet, wake];
