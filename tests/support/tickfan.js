import assert from 'node:assert/strict';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Child, run } from './child.js';
import { Endpoint } from './endpoint.js';
import { testBinary } from './paths.js';
import { freePort } from './ports.js';
import { defer, tempDir } from './scope.js';

const sanitizerEnv = { UBSAN_OPTIONS: 'print_stacktrace=1', TSAN_OPTIONS: 'halt_on_error=1' };

function assertNoSanitizerReport(stderr) {
  const start = stderr.search(/^.*(\w+Sanitizer|runtime error:)/m);
  if (start >= 0) assert.fail(`tickfan has a sanitizer report:\n${stderr.slice(start, start + 8000)}`);
}

/** Runs a command of the binary to its end: {code, stdout, stderr}. Options: input, env, cwd. */
export async function runTickfan(args, { env, binary = testBinary, ...options } = {}) {
  const result = await run(binary, args, { env: { ...sanitizerEnv, ...env }, ...options });
  assertNoSanitizerReport(result.stderr);
  assert.equal(result.signal, null, `tickfan ${args.join(' ')} was killed:\n${result.stderr}`);
  return result;
}

/** Adds to [server] those of `defaults` that the text does not set. */
function withServerDefaults(config, defaults) {
  const text = config.replace(/^[ \t]+/gm, '');
  const lines = Object.entries(defaults)
    .filter(([key]) => !new RegExp(`^${key}\\s*=`, 'im').test(text))
    .map(([key, value]) => `\n${key} = ${value}`);
  const complete = /^\[server\]/im.test(text) ? text : `${text}\n[server]\n`;
  return complete.replace(/^\[server\]/im, (header) => header + lines.join(''));
}

/** A running daemon. As an Endpoint it is the public listener; `admin` is the other. */
class Tickfan extends Endpoint {
  #options;
  #killed = false;

  constructor(dir, address, adminPort, options) {
    super(address);
    this.dir = dir;
    this.configFile = join(dir, 'tickfan.ini');
    this.admin = new Endpoint({ port: adminPort });
    this.#options = options;
  }

  get pid() {
    return this.child.pid;
  }

  /** What the present process has written to stderr. */
  get log() {
    return this.child.stderr;
  }

  get stdout() {
    return this.child.stdout;
  }

  writeConfig(config) {
    const isRelay = this.#options.command === 'relay';
    const serving = isRelay ? {} : { listen: this.listen, drain: '100ms' };
    writeFileSync(this.configFile, withServerDefaults(config, { ...serving, admin: this.admin.listen }));
  }

  /** `wait` is 'ready' (/readyz), 'alive' (/healthz) or false. */
  async start({ wait = this.#options.wait ?? 'ready' } = {}) {
    const { command = 'serve', args, binary = testBinary, wrapper = [], env, stdio } = this.#options;
    const words = args
      ? [...args, '--listen', this.listen, '--admin', this.admin.listen]
      : [command, '-c', this.configFile];
    const [program, ...rest] = [...wrapper, binary, ...words];
    this.#killed = false;
    this.child = new Child(program, rest, { cwd: this.dir, env: { ...sanitizerEnv, ...env }, stdio });
    if (wait) await this.#waitForOk(wait === 'ready' ? '/readyz' : '/healthz');
  }

  ready() {
    return this.#waitForOk('/readyz');
  }

  #waitForOk(path) {
    const isOk = async () => (await this.admin.get(path)).status === 200;
    return this.child.waitFor(isOk, `200 from ${path}`, { timeout: 60_000 });
  }

  /** SIGTERM. Fails unless the process then ends cleanly, with no sanitizer report. */
  async stop() {
    const exit = await this.child.stop();
    assertNoSanitizerReport(this.log);
    if (!this.#killed) assert.deepEqual(exit, { code: 0, signal: null }, `unclean exit ${JSON.stringify(exit)}; ${this.child.tail}`);
  }

  async kill() {
    assert.equal(this.child.exit, null, `it had ended already; ${this.child.tail}`);
    this.#killed = true;
    await this.child.stop('SIGKILL');
    assertNoSanitizerReport(this.log);
  }

  /** For a process that is meant to end by itself, with any status: {code, signal}. */
  exited() {
    this.#killed = true;
    return this.child.wait();
  }

  /** Starts again on the same addresses, with another config if one is given. */
  async restart(config, options) {
    await this.stop();
    if (config) this.writeConfig(config);
    await this.start(options);
  }

  /** Writes the config and sends SIGHUP. */
  reload(config) {
    this.writeConfig(config);
    this.signal('SIGHUP');
  }

  signal(name) {
    this.child.signal(name);
  }

  waitForLog(pattern, options) {
    return this.child.waitFor(() => this.log.match(pattern), `a log line like ${pattern}`, options);
  }

  async status() {
    return (await this.admin.get('/status')).json;
  }

  /** Every sample: {'name{label="value"}': number}. */
  async metrics() {
    const { text } = await this.admin.get('/metrics');
    const samples = [...text.matchAll(/^([^#\n].*) (\S+)$/gm)];
    return Object.fromEntries(samples.map(([, series, value]) => [series, Number(value)]));
  }

  /** The sum of the samples of `name` that have these labels; undefined when there is none. */
  async metric(name, labels = {}) {
    const pairs = Object.entries(labels).map(([label, value]) => `${label}="${value}"`);
    const values = Object.entries(await this.metrics())
      .filter(([series]) => series.split('{')[0] === name && pairs.every((pair) => series.includes(pair)))
      .map(([, value]) => value);
    return values.length > 0 ? values.reduce((sum, value) => sum + value) : undefined;
  }

  /** Waits until metric() equals `expected`, or satisfies it if that is a function. */
  waitForMetric(name, labels, expected, options) {
    const holds = async () => {
      const value = await this.metric(name, labels);
      assert.ok(typeof expected === 'function' ? expected(value) : value === expected, `it is ${value}`);
      return true;
    };
    return this.child.waitFor(holds, `${name} ${JSON.stringify(labels)} to be ${expected}`, options);
  }

  /** From /proc: {residentBytes, peakBytes, descriptors}. */
  usage() {
    const status = readFileSync(`/proc/${this.pid}/status`, 'utf8');
    const bytes = (name) => 1024 * new RegExp(`${name}:\\s*(\\d+)`).exec(status)[1];
    return {
      residentBytes: bytes('VmRSS'),
      peakBytes: bytes('VmHWM'),
      descriptors: readdirSync(`/proc/${this.pid}/fd`).length,
    };
  }
}

/**
 * Starts the daemon on a config text, to which free `listen` and `admin` addresses and a short
 * `drain` are added. Options:
 *   wait     'ready' (default), 'alive' or false
 *   unix     listen on a Unix socket
 *   files    {name: content}, written beside the config
 *   command  'serve' (default) or 'relay'
 *   args     a whole command line in place of the config; --listen and --admin are added
 *   wrapper  words to put before the binary, such as ['prlimit', '--nofile=64']
 *   env, stdio, binary
 */
export async function startTickfan(t, config, options = {}) {
  const dir = tempDir(t, options.files);
  const address = options.unix ? { path: join(dir, 'tickfan.sock') } : { port: await freePort() };
  const daemon = new Tickfan(dir, address, await freePort(), options);
  if (config) daemon.writeConfig(config);
  defer(t, () => {
    daemon.closeStreams();
    return daemon.stop();
  });
  await daemon.start();
  return daemon;
}

export function startDemo(t, options = {}) {
  return startTickfan(t, null, { ...options, args: ['demo', ...(options.args ?? [])] });
}
