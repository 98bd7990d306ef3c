// Each file of scenarios/ exports a list of scenarios:
//   name, title
//   figures      { id: { label, unit, atLeast or atMost } }
//   run(bench)   measures, and calls bench.record(id, value); throws if anything is wrong
//   repeated     the whole of `run` is repeated; to repeat a part, call bench.repeat
//   missing()    why it cannot run on this machine
//   timeoutS
import { readdirSync } from 'node:fs';

const FOLDER = new URL('../scenarios/', import.meta.url);
// Those that start Kafka come last, so that no JVM runs beside the others.
const FIRST = ['frames.js', 'wire.js', 'held.js'];
const LAST = ['ingest.js', 'delay.js', 'relay.js', 'replay-memory.js'];

export async function loadScenarios() {
  const rank = (file) => LAST.indexOf(file) - (FIRST.includes(file) ? 1 : 0);
  const files = readdirSync(FOLDER).sort((a, b) => rank(a) - rank(b) || a.localeCompare(b));
  const modules = await Promise.all(files.map((file) => import(new URL(file, FOLDER))));
  return modules.flatMap((module) => module.default);
}

export function selectScenarios(scenarios, names) {
  const selects = (name, scenario) => `${scenario.name}-`.startsWith(`${name}-`);
  const unknown = names.find((name) => !scenarios.some((scenario) => selects(name, scenario)));
  if (unknown) throw new Error(`no scenario is called ${unknown}; --list names them`);
  if (names.length === 0) return scenarios;
  return scenarios.filter((scenario) => names.some((name) => selects(name, scenario)));
}
