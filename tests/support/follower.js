import { defer } from './scope.js';
import { sleep } from './wait.js';

const RETRY_MS = 200;

/** Follows a stream as a browser's EventSource does: it resumes, and gives up at any status but 200. */
class Follower {
  connections = 0;
  /** The status that stopped it for good, if one did. */
  refusal = null;
  #reader;
  #earlierEvents = [];
  #closed = false;

  constructor(endpoint, path) {
    this.done = this.#follow(endpoint, path);
  }

  get state() {
    return this.#reader?.state;
  }

  get log() {
    return this.#reader?.log ?? [];
  }

  /** The data of the events of this name, over all connections. */
  named(name) {
    const events = [...this.#earlierEvents, ...(this.#reader?.events ?? [])];
    return events.filter(({ event }) => event === name).map(({ data }) => data);
  }

  close() {
    this.#closed = true;
    return this.done;
  }

  async #follow(endpoint, path) {
    while (!this.#closed && !this.refusal) {
      const reader = await endpoint.stream(path, { resume: this.#reader, keep: false }).catch(() => null);
      if (reader) await this.#read(reader);
      await sleep(RETRY_MS);
    }
  }

  async #read(reader) {
    this.#earlierEvents.push(...(this.#reader?.events ?? []));
    this.#reader = reader;
    this.connections += 1;
    if (reader.status !== 200) this.refusal = reader.status;
    while (!reader.ended && !this.#closed) await sleep(50);
    reader.close();
  }
}

export function follow(t, endpoint, path) {
  const follower = new Follower(endpoint, path);
  defer(t, () => {
    follower.close();
  });
  return follower;
}
