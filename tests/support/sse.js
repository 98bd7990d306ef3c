import { Hopeless, waitFor, waitForEqual } from './wait.js';

const isObject = (value) => typeof value === 'object' && value !== null && !Array.isArray(value);

/** Applies a JSON Merge Patch (RFC 7396) to `target` in place. */
export function mergePatch(target, patch) {
  for (const [name, value] of Object.entries(patch)) {
    const old = Object.hasOwn(target, name) && isObject(target[name]) ? target[name] : {};
    if (value === null) {
      delete target[name];
    } else {
      // Plain assignment would lose a key spelled __proto__.
      const merged = isObject(value) ? mergePatch(old, value) : value;
      Object.defineProperty(target, name, { value: merged, enumerable: true, writable: true, configurable: true });
    }
  }
  return target;
}

/** Reads an SSE response and keeps what a right client would hold. */
export class SseReader {
  /** Every event: {event, id, retry, data}. Data frames have the event 'message'. */
  events = [];
  /** The body so far. */
  text = '';
  ended = false;
  #response;
  #keep;
  #rest = '';
  #taken = new Map();

  /** With `keep: false`, data frames are merged and then forgotten, for long or many streams. */
  constructor(response, { resume, keep = true } = {}) {
    this.#response = response;
    this.#keep = keep;
    this.status = response.statusCode;
    this.headers = response.headers;
    this.lastId = resume?.lastId;
    this.frameCount = 0;
    /** {stream: {key: record}} */
    this.states = structuredClone(resume?.states ?? {});
    /** The events of log streams, in order. */
    this.log = [...(resume?.log ?? [])];
    response.setEncoding('utf8').on('data', (text) => this.#read(text));
    response.on('error', () => {}).on('close', () => (this.ended = true));
  }

  /** The records of the only state stream; undefined until its snapshot. */
  get state() {
    return Object.values(this.states)[0];
  }

  get frames() {
    return this.named('message');
  }

  /** The data of every event with this name. */
  named(name) {
    return this.events.filter(({ event }) => event === name).map(({ data }) => data);
  }

  /** The data of the first event with this name that next() has not yet returned. */
  async next(name = 'message', options = {}) {
    const index = this.#taken.get(name) ?? 0;
    this.#taken.set(name, index + 1);
    return this.until(() => this.named(name)[index], `a ${name} event`, options);
  }

  /** As waitFor, but gives up when the stream ends. */
  until(check, what = String(check), options = {}) {
    const describe = () => `${what}; status ${this.status}, stream ends:\n${this.text.slice(-1500)}`;
    const checkOpen = () => {
      const result = check(this);
      if (!result && this.ended) throw new Hopeless(`the stream ended before ${describe()}`);
      return result;
    };
    return waitFor(checkOpen, describe, options);
  }

  untilState(expected, options) {
    return waitForEqual(() => this.state, expected, options);
  }

  untilEnd(options) {
    return this.until(() => this.ended, 'its end', options);
  }

  /** Stops reading. Over TCP the kernel takes megabytes more, so stall on a Unix socket. */
  pause() {
    this.#response.pause();
  }

  resume() {
    this.#response.resume();
  }

  close() {
    this.#response.destroy();
  }

  #read(text) {
    if (this.#keep) this.text += text;
    const blocks = (this.#rest + text).split('\n\n');
    this.#rest = blocks.pop();
    for (const block of blocks) this.#dispatch(block);
  }

  #dispatch(block) {
    const fields = { event: 'message' };
    for (const line of block.split('\n')) {
      const [, name, value] = /^([^:]*):? ?(.*)$/s.exec(line);
      if (name) fields[name] = value;
    }
    this.lastId = fields.id ?? this.lastId;
    if (fields.data === undefined) return;
    const event = { ...fields, retry: fields.retry && Number(fields.retry), data: JSON.parse(fields.data) };
    if (this.#keep || event.event !== 'message') this.events.push(event);
    if (event.event === 'message') this.#apply(event.data);
  }

  #apply({ stream, snapshot, data, events = [] }) {
    this.frameCount += 1;
    if (snapshot) this.states[stream] = {};
    if (data) mergePatch((this.states[stream] ??= {}), data);
    for (const event of events) this.log.push(event);
  }
}
