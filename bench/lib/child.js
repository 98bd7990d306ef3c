// A process that the harness started: its cost, its answers and its end.
import { spawn } from 'node:child_process';
import { readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { createInterface } from 'node:readline';

const CLOCK_TICK_US = 10000;
const STOP_GRACE_MS = 2000;

const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const readProc = (path) => readFileSync(`/proc/${path}`, 'utf8');
const threadsOf = (pid) => readdirSync(`/proc/${pid}/task`).map((id) => `${pid}/task/${id}`);

function familyOf(pid) {
  const children = readProc(`${pid}/task/${pid}/children`).split(' ').filter(Boolean);
  return [pid, ...children.flatMap(familyOf)];
}

function statusKb(pid, name) {
  return Number(readProc(`${pid}/status`).match(new RegExp(`^${name}:\\s+(\\d+)`, 'm'))[1]);
}

export class Child {
  #process;
  #lines;
  #ended;
  #stopSignal;
  #stderr = '';

  constructor(command, args, { cpu, nice = 0, stopSignal = 'SIGKILL' }) {
    this.name = basename(command);
    this.#stopSignal = stopSignal;
    // The kernel ends it if the harness is killed.
    const wrappers = `--pdeathsig ${stopSignal.slice(3)} taskset -c ${cpu} nice -n ${nice}`;
    this.#process = spawn('setpriv', [...wrappers.split(' '), command, ...args.map(String)]);
    this.pid = this.#process.pid;
    this.#process.stdin.on('error', () => {}); // The reader of its answers reports its end.
    this.#process.stderr.on('data', (text) => (this.#stderr = (this.#stderr + text).slice(-600)));
    this.#lines = createInterface({ input: this.#process.stdout })[Symbol.asyncIterator]();
    this.#ended = new Promise((resolve) => {
      this.#process.on('error', (error) => resolve(error.message));
      this.#process.on('close', (code, signal) => resolve(signal ?? code));
    });
  }

  get running() {
    return this.#process.exitCode === null && this.#process.signalCode === null;
  }

  async failure() {
    return new Error(`${this.name} ended (${await this.#ended}): ${this.#stderr.trim()}`);
  }

  // The next line of JSON that it prints.
  async answer() {
    const { value, done } = await this.#lines.next();
    if (done) throw await this.failure();
    return JSON.parse(value);
  }

  ask(command) {
    this.#process.stdin.write(`${command}\n`);
    return this.answer();
  }

  // The rest of what it prints, once it has succeeded.
  async output() {
    let text = '';
    for await (const line of this.#lines) text += `${line}\n`;
    if ((await this.#ended) !== 0) throw await this.failure();
    return text;
  }

  // Over all threads and child processes. The total is exact; the kernel samples the user share.
  usage() {
    const family = familyOf(this.pid);
    const runNs = (thread) => Number(readProc(`${thread}/schedstat`).split(' ')[0]);
    const userTicks = (pid) => Number(readProc(`${pid}/stat`).split(') ')[1].split(' ')[11]);
    return {
      cpuUs: sum(family.flatMap(threadsOf).map(runNs)) / 1000,
      userUs: sum(family.map(userTicks)) * CLOCK_TICK_US,
    };
  }

  rssKb() {
    return sum(familyOf(this.pid).map((pid) => statusKb(pid, 'VmRSS')));
  }

  resetPeak() {
    writeFileSync(`/proc/${this.pid}/clear_refs`, '5');
  }

  peakKb() {
    return statusKb(this.pid, 'VmHWM');
  }

  async stop() {
    this.#process.kill(this.#stopSignal);
    const timer = setTimeout(() => this.#process.kill('SIGKILL'), STOP_GRACE_MS);
    await this.#ended;
    clearTimeout(timer);
  }
}

// Returns a function that tells what `child` has used since this call.
export function meter(child) {
  const started = performance.now();
  const before = child.usage();
  return () => {
    const now = child.usage();
    const cpuUs = now.cpuUs - before.cpuUs;
    const percent = cpuUs / (performance.now() - started) / 10;
    return { cpuUs, userUs: now.userUs - before.userUs, percent };
  };
}
