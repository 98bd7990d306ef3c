// The most clients that each server holds on workload W.
import { centrifugo, nchan, nodeServer, tickfan } from '../lib/contenders.js';
import { searchHeld } from '../lib/search.js';
import { ConnectError, bottleneck, isHeld, trial } from '../lib/trial.js';

// A process may be limited to 20,000 descriptors, of which tickfan keeps some in reserve.
const CLIENTS_MAX = 18500;

async function attempt(bench, contender, clients) {
  try {
    const result = await trial(bench, contender, { clients, seconds: 2, checkIf: isHeld });
    const { delivered, ageP99, cpuPercent } = result;
    const facts = [`${(delivered * 100).toFixed(1)}% of frames`, `age p99 ${ageP99} ms`];
    bench.progress(`  ${facts.join(', ')}, CPU ${Math.round(cpuPercent)}%`);
    return { ...result, held: isHeld(result) };
  } catch (error) {
    if (!(error instanceof ConnectError)) throw error;
    bench.progress(`  ${error.message}`);
    return { held: false, delivered: 0 };
  }
}

function held(name, contender, expected, target) {
  return {
    name: `held-${name}`,
    title: contender.label,
    timeoutS: 180,
    missing: contender.missing,
    figures: {
      clients: { label: 'Clients held', atLeast: target },
      cpu: { label: 'Its core in use at that count', unit: '%' },
      memory: { label: 'Resident memory per client', unit: 'KB' },
    },
    async run(bench) {
      const range = { start: bench.count(expected), limit: bench.count(CLIENTS_MAX) };
      await bench.repeat(async () => {
        const { best, failed } = await searchHeld((n) => attempt(bench, contender, n), range);
        if (!best) throw new Error(`not even ${failed.clients} clients were held`);
        bench.record('clients', best.clients, failed ? bottleneck(failed) : 'no more were tried');
        bench.record('cpu', best.cpuPercent);
        bench.record('memory', best.clientKb);
        range.start = best.clients;
      });
    },
  };
}

// The nearest peer runs straight after tickfan, since a machine's speed drifts.
export default [
  held('tickfan', tickfan(), 8500),
  held('node', nodeServer, 5500),
  held('unix', tickfan({ unix: true }), 18000, 18000),
  held('centrifugo-conflated', centrifugo({ conflated: true }), 2500),
  held('centrifugo-raw', centrifugo({ conflated: false }), 200),
  held('nchan-conflated', nchan({ conflated: true }), 400),
  held('nchan-raw', nchan({ conflated: false }), 125),
];
