// More work at once than one core can do.
import { pricesRequest } from '../lib/contenders.js';
import { startFedDaemon } from '../lib/daemon.js';
import { startProbe } from '../lib/probe.js';
import { rs256 } from '../lib/tokens.js';
import { checkState, finalState } from '../lib/transcript.js';
import {
  bottleneck,
  checkWatchlists,
  connectClients,
  finalTranscripts,
  measure,
} from '../lib/trial.js';
import { W, busyWatchlists, times, watchlists } from '../lib/workload.js';

const OVERLOAD_SILENCE_MS = 500;

const overload = {
  name: 'overload',
  title: 'W with 18,000 clients over TCP',
  figures: {
    unserved: { label: 'Clients not served', atMost: 0 },
    mean: { label: 'Mean gap between frames', unit: 'ms' },
    longest: { label: 'Longest gap, against the mean', unit: '×', atMost: 2 },
    metrics: { label: 'Longest wait for `/metrics`', unit: 'ms', atMost: 50 },
    memory: { label: 'Resident memory', unit: 'MB', atMost: 35 },
  },
  async run(bench) {
    const lists = busyWatchlists(bench.count(18000));
    const rig = await startFedDaemon(bench, W);
    const load = await connectClients(bench, rig.address, lists.map(pricesRequest));
    const stopProbe = await startProbe(bench, rig.adminPort, '/metrics', 50);
    await bench.sleep(1000);
    const result = await measure(bench, rig, load, 4);
    bench.record('metrics', await stopProbe());
    await checkWatchlists(bench, rig, load, lists, { silenceMs: OVERLOAD_SILENCE_MS });
    bench.record('unserved', lists.length - result.served);
    bench.record('mean', result.gapMean, bottleneck(result));
    bench.record('longest', result.gapMax / result.gapMean, bottleneck(result));
    bench.record('memory', result.rssKb / 1024);
  },
};

const storm = {
  name: 'storm',
  title: '15,000 clients of W return at once with RS256 tokens, beside 1,000 that stayed',
  timeoutS: 150,
  figures: {
    live: { label: 'All live again after', unit: 's', atMost: 4 },
    gap: { label: 'Longest gap of a client that stayed', unit: 'ms', atMost: 300 },
  },
  async run(bench) {
    const { auth, header } = rs256(bench);
    const signed = (list, i) => `${pricesRequest(list)}\t${header(`user-${i}`)}`;
    const lists = watchlists(bench.count(15000));
    bench.progress('signing tokens');
    const requests = lists.map(signed);
    const stayingRequests = busyWatchlists(bench.count(1000)).map(signed);
    await bench.repeat(async () => {
      const rig = await startFedDaemon(bench, W, { auth, stream: 'access = token' });
      const staying = await connectClients(bench, rig.address, stayingRequests);
      const returning = await connectClients(bench, rig.address, requests);
      await returning.ask('drop');
      const gone = async () => (await rig.metric('tickfan_clients')) === stayingRequests.length;
      await bench.until('the dropped clients to be freed', gone);
      await bench.sleep(500);

      await staying.ask('report');
      const { seconds, lost } = await returning.ask(`connect ${lists.length}`);
      const stayed = await staying.ask('report');
      if (lost + stayed.lost > 0) throw new Error(`${lost + stayed.lost} clients were cut off`);
      await checkWatchlists(bench, rig, returning, lists, { silenceMs: OVERLOAD_SILENCE_MS });
      bench.record('live', seconds);
      bench.record('gap', stayed.gapMax);
    });
  },
};

const snapshots = {
  name: 'snapshots',
  title: 'A snapshot of 100,000 keys to 100 clients at once',
  figures: {
    pass: { label: 'Longest loop pass, as the wait for `/healthz`', unit: 'ms', atMost: 20 },
    size: { label: 'One snapshot', unit: 'MB' },
    growth: { label: 'Peak growth in memory', unit: 'snapshots', atMost: 1 },
  },
  async run(bench) {
    const [keys, clients] = [bench.count(100000), 100];
    const rig = await startFedDaemon(bench, { ...W, keys });
    const published = JSON.stringify(await rig.feed.ask(`values ${keys}`)).length;
    const sentAll = async () =>
      (await rig.metric('tickfan_sent_bytes_total')) > published * clients;
    const stopProbe = await startProbe(bench, rig.adminPort, '/healthz', 1);
    const beforeKb = rig.server.rssKb();
    rig.server.resetPeak();

    const requests = times(clients, () => '/prices/stream');
    const load = await connectClients(bench, rig.address, requests, { transcripts: 1 });
    await bench.until('the snapshots', sentAll, { everyMs: 250 });
    await bench.sleep(500);
    bench.record('pass', await stopProbe());
    bench.record('size', published / 2 ** 20);
    bench.record('growth', ((rig.server.peakKb() - beforeKb) * 1024) / published);

    const [[, transcript]] = await finalTranscripts(bench, rig, load);
    const values = await rig.feed.ask(`values ${keys}`);
    checkState(finalState(transcript), values, {
      required: Object.keys(values),
      allowed: () => true,
    });
  },
};

export default [overload, storm, snapshots];
