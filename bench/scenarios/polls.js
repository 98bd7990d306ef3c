import { meter } from '../lib/child.js';
import { startFedDaemon } from '../lib/daemon.js';
import { startNginx } from '../lib/nginx.js';
import { checkState } from '../lib/transcript.js';
import { W, symbol, watchlists } from '../lib/workload.js';
import { wrk } from '../lib/wrk.js';

const SECONDS = 2;

// Both servers get the same requests, in turn; nginx ignores the query.
function rotation(paths) {
  return `
    local paths = { ${paths.map((path) => `"${path}"`).join(', ')} }
    local turn = 0
    function init()
      for i, path in ipairs(paths) do paths[i] = wrk.format("GET", path) end
    end
    function request()
      turn = turn % #paths + 1
      return paths[turn]
    end`;
}

async function rateOf(bench, { server, address }, script) {
  const used = meter(server);
  const rate = await wrk(bench, `http://127.0.0.1:${address}`, { seconds: SECONDS, script });
  const { cpuUs, percent } = used();
  const note = percent < 90 ? 'wrk left the server idle at times' : undefined;
  return { rate, note, requestUs: cpuUs / (rate * SECONDS) };
}

// Returns a checked answer.
async function sampleAnswer(bench, rig, path, list) {
  await rig.feed.ask('rate 0');
  await bench.sleep(250);
  const text = await (await fetch(`http://127.0.0.1:${rig.address}${path}`)).text();
  const state = JSON.parse(text).events.find(({ event }) => event === 'message').data.data;
  const required = list.map(symbol);
  const allowed = (key) => required.includes(key);
  checkState(state, await rig.feed.ask(`values ${W.keys}`), { required, allowed });
  bench.checkedClients++;
  return text;
}

export default [
  {
    name: 'polls',
    title: 'Polls for all of 20 symbols, with no cursor',
    figures: {
      rate: { label: 'Polls', unit: '/s' },
      nginx: { label: 'nginx serving a file of that size', unit: '/s' },
      share: { label: 'Against nginx', unit: '%', atLeast: 80 },
      cpu: { label: 'The same, per second of server CPU', unit: '%', atLeast: 80 },
    },
    async run(bench) {
      const lists = watchlists(1000);
      const paths = lists.map((list) => `/prices/poll?symbols=${list.map(symbol).join(',')}`);
      const script = bench.write('polls.lua', rotation(paths));
      const rig = await startFedDaemon(bench, W);
      const file = bench.write('answer.json', await sampleAnswer(bench, rig, paths[0], lists[0]));
      const nginx = await startNginx(bench, {
        core: 'server',
        http: 'open_file_cache max=10;',
        locations: `location = /prices/poll { default_type application/json; alias ${file}; }`,
      });
      await bench.repeat(async () => {
        await rig.feed.ask(`rate ${W.rate}`);
        const ours = await rateOf(bench, rig, script);
        await sampleAnswer(bench, rig, paths[1], lists[1]);
        const theirs = await rateOf(bench, nginx, script);
        bench.record('rate', ours.rate, ours.note);
        bench.record('nginx', theirs.rate, theirs.note);
        bench.record('share', (ours.rate / theirs.rate) * 100);
        bench.record('cpu', (theirs.requestUs / ours.requestUs) * 100);
      });
    },
  },
];
