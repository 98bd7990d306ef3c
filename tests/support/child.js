import { spawn } from 'node:child_process';
import { Hopeless, waitFor } from './wait.js';

/** A process that the tests started. The kernel ends it if the test process dies first. */
export class Child {
  stdout = '';
  stderr = '';
  /** {code, signal}, once it has ended and all its output is read. */
  exit = null;

  constructor(command, args, { env, orphanSignal = 'KILL', ...options } = {}) {
    this.name = command;
    this.process = spawn('setpriv', ['--pdeathsig', orphanSignal, command, ...args], {
      env: { ...process.env, ...env },
      ...options,
    });
    this.pid = this.process.pid;
    this.process.stdin?.on('error', () => {});
    for (const name of ['stdout', 'stderr']) {
      this.process[name]?.setEncoding('utf8').on('data', (text) => (this[name] += text));
    }
    this.exited = new Promise((resolve) => {
      this.process.on('close', (code, signal) => resolve((this.exit = { code, signal })));
    });
  }

  get tail() {
    return `${this.name} wrote:\n${this.stdout.slice(-2000)}${this.stderr.slice(-8000)}`;
  }

  signal(name) {
    this.process.kill(name);
  }

  /** As waitFor, but gives up when the process ends, and shows its output. */
  waitFor(check, what, options) {
    const checkAlive = () => {
      if (!this.exit) return check();
      throw new Hopeless(`ended with ${JSON.stringify(this.exit)} before ${what}; ${this.tail}`);
    };
    return waitFor(checkAlive, () => `${what}; ${this.tail}`, options);
  }

  /** Resolves to {code, signal}; a process that takes longer than `timeout` is killed. */
  async wait(timeout = 60_000) {
    const timer = setTimeout(() => this.signal('SIGKILL'), timeout);
    await this.exited;
    clearTimeout(timer);
    return this.exit;
  }

  stop(signal = 'SIGTERM') {
    this.signal(signal);
    this.signal('SIGCONT');
    return this.wait();
  }
}

/** Runs a command to its end: {code, signal, stdout, stderr}. */
export async function run(command, args, { input, timeout, ...options } = {}) {
  const child = new Child(command, args, options);
  child.process.stdin?.end(input);
  const exit = await child.wait(timeout);
  return { ...exit, stdout: child.stdout, stderr: child.stderr };
}

/** Runs a command that must succeed, and returns its stdout. */
export async function mustRun(command, args, options) {
  const { code, stdout, stderr } = await run(command, args, options);
  if (code !== 0) throw new Error(`${command} ${args.join(' ')} failed:\n${stdout}${stderr}`);
  return stdout;
}
