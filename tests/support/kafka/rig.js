import { createInterface } from 'node:readline';
import { Child } from '../child.js';
import { toolPath } from '../paths.js';

/** Drives tests/tools/kafka_rig.c: one JSON line in, one out. */
export class Rig {
  #waiting = [];

  constructor() {
    this.child = new Child(toolPath('kafka_rig'), []);
    const { stdout } = this.child.process;
    stdout.removeAllListeners('data');
    createInterface({ input: stdout }).on('line', (line) => this.#waiting.shift()(JSON.parse(line)));
    this.child.exited.then(() => this.#waiting.splice(0).forEach((answer) => answer({ error: this.child.tail })));
  }

  async call(op, args = {}) {
    if (this.child.exit) throw new Error(`Kafka ${op}: the rig has ended; ${this.child.tail}`);
    this.child.process.stdin.write(`${JSON.stringify({ op, ...args })}\n`);
    const answer = await new Promise((resolve) => this.#waiting.push(resolve));
    if (answer.error) throw new Error(`Kafka ${op}: ${answer.error}`);
    return answer;
  }

  close() {
    return this.child.stop('SIGKILL');
  }
}
