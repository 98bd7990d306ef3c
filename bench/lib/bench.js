// What a scenario is handed: ways to start things, which are then sure to be stopped, and to
// record figures.
import { chmodSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort } from '../../tests/support/ports.js';
import { Child } from './child.js';
import { buildDir } from './machine.js';

export class Bench {
  tickfan = join(buildDir, 'tickfan');
  port = freePort;
  figures = {};
  checkedClients = 0;
  #cleanups = [];
  #closed = false;
  #names = 0;
  #scenario;
  #options;

  constructor(scenario, options) {
    this.#scenario = scenario;
    this.#options = options;
    this.progress = options.progress;
    this.repeats = options.repeats;
    this.dir = mkdtempSync(join(tmpdir(), 'tickfan-bench-'));
    chmodSync(this.dir, 0o755); // nginx's worker may run as another user.
    this.defer(() => rmSync(this.dir, { recursive: true }));
  }

  record(id, value, note) {
    const declared = this.#scenario.figures[id];
    if (!declared || !Number.isFinite(value)) throw new Error(`cannot record ${value} as ${id}`);
    const figure = (this.figures[id] ??= { ...declared, samples: [], notes: [] });
    figure.samples.push(value);
    if (note && !figure.notes.includes(note)) figure.notes.push(note);
  }

  count(full) {
    return Math.max(1, Math.round(full * this.#options.scale));
  }

  tool(name) {
    return join(buildDir, 'bench', `bench_${name}`);
  }

  // A path that has not been handed out before.
  path(name) {
    return join(this.dir, `${++this.#names}-${name}`);
  }

  write(name, text) {
    const path = this.path(name);
    writeFileSync(path, text);
    return path;
  }

  spawn(command, args, { core = 'client', ...options } = {}) {
    this.#checkOpen();
    const child = new Child(command, args, { cpu: this.#options.cores[core], ...options });
    this.defer(() => child.stop());
    return child;
  }

  // One of bench/src, with `args` as its NAME=VALUE arguments.
  spawnTool(name, args, options) {
    const given = Object.entries(args).filter(([, value]) => value !== undefined);
    return this.spawn(
      this.tool(name),
      given.map((pair) => pair.join('=')),
      options,
    );
  }

  async sleep(ms) {
    await sleep(ms);
    this.#checkOpen();
  }

  async until(what, condition, { timeoutMs = 60000, everyMs = 20 } = {}) {
    const deadline = performance.now() + timeoutMs;
    for (;;) {
      const result = await condition();
      if (result) return result;
      if (performance.now() > deadline) throw new Error(`gave up waiting for ${what}`);
      await this.sleep(everyMs);
    }
  }

  defer(cleanup) {
    this.#cleanups.push(cleanup);
  }

  // Stops what `body` started, when it ends.
  async scope(body) {
    const depth = this.#cleanups.length;
    try {
      return await body();
    } finally {
      await this.#unwind(depth);
    }
  }

  async repeat(body) {
    for (let round = 0; round < this.repeats; round++) await this.scope(body);
  }

  async close() {
    this.#closed = true;
    await this.#unwind(0);
  }

  #checkOpen() {
    if (this.#closed) throw new Error('the scenario has been ended');
  }

  async #unwind(depth) {
    while (this.#cleanups.length > depth) await this.#cleanups.pop()();
  }
}
