// Runs the benchmarks. docs/benchmarks.md has the methods.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { Bench } from './lib/bench.js';
import { loadScenarios, selectScenarios } from './lib/catalogue.js';
import { buildDir, claimCores, describeMachine } from './lib/machine.js';
import { writeDocs } from './report/docs.js';
import { readResults, sectionsOf, writeResults } from './report/results.js';
import { markdownTable, summary } from './report/table.js';

const USAGE = `Usage: ./dev bench [OPTION]... [SCENARIO]...

Runs the named scenarios, or all of them, and merges their figures into build/bench-results.json.
A name also selects those that continue it: \`held\` is every \`held-...\`.

  --list        name the scenarios
  --repeats N   repeats of the scenarios that have them (3)
  --scale X     multiply the sizes by X, up to 1, to try the harness; results are kept apart
  --report      run nothing, and print the results that are saved
  --docs        write the saved results into docs/

  ./dev bench w
  ./dev bench --docs
`;
const DEFAULT_TIMEOUT_S = 60;

function parseOptions(args) {
  const flag = { type: 'boolean' };
  const text = { type: 'string' };
  const options = { help: flag, list: flag, report: flag, docs: flag, repeats: text, scale: text };
  const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
  const [repeats, scale] = [Number(values.repeats ?? 3), Number(values.scale ?? 1)];
  if (!Number.isInteger(repeats) || repeats < 1) throw new Error('--repeats takes a count from 1');
  if (!(scale > 0 && scale <= 1)) throw new Error('--scale takes a number above 0, up to 1');
  if (values.docs && scale !== 1)
    throw new Error('figures taken with --scale cannot go into docs/');
  return { ...values, repeats, scale, names: positionals };
}

// Rejects at the deadline, or when the run is interrupted.
function cutOff(bench, seconds, interruption) {
  return new Promise((_, reject) => {
    const timer = setTimeout(() => reject(new Error(`not done in ${seconds} s`)), seconds * 1000);
    interruption.onabort = () => reject(new Error('interrupted'));
    bench.defer(() => clearTimeout(timer));
  });
}

async function runScenario(scenario, options) {
  const reason = scenario.missing?.();
  if (reason) return { status: 'skipped', reason };
  const bench = new Bench(scenario, options);
  const seconds = (scenario.timeoutS ?? DEFAULT_TIMEOUT_S) * Math.max(1, bench.repeats / 3);
  try {
    const deadline = cutOff(bench, seconds, options.interruption);
    const run = () => scenario.run(bench);
    await Promise.race([deadline, scenario.repeated ? bench.repeat(run) : run()]);
    return { status: 'done', figures: bench.figures, checkedClients: bench.checkedClients };
  } catch (error) {
    return { status: 'failed', reason: error.message.replaceAll(bench.dir, '.') };
  } finally {
    await bench.close();
  }
}

async function runAll(scenarios, options, save) {
  if (!existsSync(join(buildDir, 'bench', 'bench_load'))) {
    throw new Error(`no benchmark programs in ${buildDir}: build with -DTICKFAN_BENCH=ON`);
  }
  const stopper = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => stopper.abort());
  const clock = () => new Date(performance.now()).toISOString().slice(14, 19);
  const progress = (text) => console.error(`${clock()}    ${text}`);
  const machine = describeMachine();
  const context = { ...options, progress, cores: claimCores(), interruption: stopper.signal };
  for (const [index, scenario] of scenarios.entries()) {
    console.error(
      `${clock()} [${index + 1}/${scenarios.length}] ${scenario.name}: ${scenario.title}`,
    );
    const outcome = await runScenario(scenario, context);
    if (stopper.signal.aborted) break;
    if (outcome.reason) progress(`${outcome.status}: ${outcome.reason}`);
    save(scenario.name, { ...outcome, machine, date: new Date().toISOString() });
  }
  return !stopper.signal.aborted;
}

// Returns the exit status: 1 if a scenario failed. A missed target is a result, not a failure.
async function main(options) {
  const all = await loadScenarios();
  const chosen = selectScenarios(all, options.names);
  if (options.help || options.list) {
    const lines = chosen.map(({ name, title }) => `${name.padEnd(27)}${title}`);
    console.log(options.help ? USAGE : lines.join('\n'));
    return 0;
  }
  const file = join(buildDir, `bench-results${options.scale === 1 ? '' : '-scaled'}.json`);
  const results = readResults(file);
  const save = (name, outcome) => writeResults(file, Object.assign(results, { [name]: outcome }));
  if (!options.report && !(await runAll(chosen, options, save))) return 130;
  const sections = sectionsOf(chosen, results);
  console.log(`${markdownTable(sections)}\n\n${summary(sections)}`);
  if (options.docs) writeDocs(all, results);
  return sections.some(({ status }) => status === 'failed') ? 1 : 0;
}

try {
  process.exitCode = await main(parseOptions(process.argv.slice(2)));
} catch (error) {
  console.error(`bench: ${error.message}`);
  process.exitCode = 2;
}
