// What the client holds of one stream.
import { Spellings } from './keys.js';

/** Twice the default `history`, so that a log which resends all it holds repeats nothing. */
const EVENT_IDS_KEPT = 20000;

export class Replica {
  /** @type {Map<string, import('../tickfan.js').Fields>} */
  records = new Map();
  /** @type {import('../tickfan.js').Cluster[] | undefined} */
  clusters;
  partial = false;
  /** @type {Set<string>} */
  staleSources = new Set();
  spellings = new Spellings();
  /**
   * The keys that changed since the last callback, with the record that callback saw.
   * @type {Map<string, import('../tickfan.js').Fields | undefined>}
   */
  before = new Map();

  /** @type {Map<string, string>} */
  #codes = new Map();
  /** @type {{snapshot?: boolean, partial?: boolean, clusters?: any, patches: any[]}[]} */
  #parts = [];
  /** @type {Set<string>} */
  #eventIds = new Set();
  #superseded = false;

  /** Whether what is held is known to be older than what the server is sending. */
  get isBehind() {
    const holds = this.records.size > 0 || Boolean(this.clusters);
    return holds && (this.#superseded || this.#parts.length > 0);
  }

  /** @param {boolean} expected */
  expectSnapshot(expected) {
    this.#superseded = expected;
  }

  /**
   * Takes one frame. Parts of a split frame are put by until the last, so that the screen goes
   * from one whole state to the next.
   * @param {any} frame
   * @returns {import('../tickfan.js').LogEvent[]} the events not seen before
   */
  take(frame) {
    if (frame.snapshot) this.dropParts();
    for (const [code, name] of Object.entries(frame.codes ?? {})) this.#codes.set(code, name);
    if (frame.events) return this.#newEvents(frame);
    const patches = Object.entries(frame.data ?? {}).map(([key, patch]) => [
      key,
      this.#expand(patch),
    ]);
    this.#parts.push({ ...frame, patches });
    if (!frame.more) this.#applyParts();
    return [];
  }

  /** The cursor does not move within a split frame, so the next connection sends it again. */
  dropParts() {
    this.#parts = [];
  }

  #applyParts() {
    const parts = this.#parts.splice(0);
    this.#superseded = false;
    if (parts[0].snapshot) {
      for (const key of this.records.keys()) this.#put(key, undefined);
      this.clusters = undefined;
      this.partial = parts.some((part) => part.partial);
    }
    for (const { patches, clusters } of parts) {
      for (const [key, patch] of patches) this.#put(key, merged(this.records.get(key), patch));
      this.clusters = clusters ?? this.clusters;
    }
  }

  /**
   * @param {string} key
   * @param {import('../tickfan.js').Fields | undefined} record
   */
  #put(key, record) {
    const held = this.records.get(key);
    if (!this.before.has(key)) this.before.set(key, held);
    if (record) {
      if (!held) this.spellings.add(key);
      this.records.set(key, record);
      return;
    }
    if (held) this.spellings.remove(key);
    this.records.delete(key);
    // A hidden tab gets no callback, and must not pile up keys that came and went.
    if (!this.before.get(key)) this.before.delete(key);
  }

  /** @param {any} fields */
  #expand(fields) {
    if (!fields || !this.#codes.size) return fields;
    return Object.fromEntries(
      Object.entries(fields).map(([code, value]) => [this.#codes.get(code) ?? code, value]),
    );
  }

  /** @param {{stream: string, events: any[]}} frame */
  #newEvents({ stream, events }) {
    const ids = this.#eventIds;
    const fresh = events.filter(({ id }) => !ids.has(id) && ids.add(id));
    for (const id of ids) {
      if (ids.size <= EVENT_IDS_KEPT) break;
      ids.delete(id);
    }
    return fresh.map((event) => ({ ...event, stream, data: this.#expand(event.data) }));
  }
}

/**
 * JSON Merge Patch for one flat record. The result is a new object, so records never change.
 * @param {import('../tickfan.js').Fields | undefined} record
 * @param {Record<string, any> | null} patch
 */
function merged(record, patch) {
  if (!patch) return undefined;
  const result = { ...record, ...patch };
  for (const name in patch) if (patch[name] === null) delete result[name];
  return result;
}
