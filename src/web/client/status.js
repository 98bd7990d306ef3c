// The status that the application sees: the link's, corrected by what is known of the data.

/** How long after a hello its `feed` events may take, if no other event marks their end. */
const SETTLE_MS = 100;

export class StatusKeeper {
  /** @type {import('../tickfan.js').Status} */
  value = { state: 'offline', reason: 'connecting' };

  #link = this.value;
  #replicas;
  #onChange;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #settling;
  #closed = false;

  /**
   * @param {() => import('./replica.js').Replica[]} replicas
   * @param {(status: import('../tickfan.js').Status) => void} onChange
   */
  constructor(replicas, onChange) {
    this.#replicas = replicas;
    this.#onChange = onChange;
  }

  /**
   * A hello alone does not mean live: the news that a source is lost comes after it.
   * @param {import('../tickfan.js').Status} status
   */
  setLink(status) {
    this.#link = status;
    this.#refresh();
    if (status.state === 'live') this.#settling = setTimeout(() => this.#refresh(), SETTLE_MS);
  }

  /** @param {string} event that the replicas have just taken */
  took(event) {
    if (event === 'feed' ? !this.#settling : this.#settling || !this.value.transport) {
      this.#refresh();
    }
  }

  close() {
    this.#closed = true;
    clearTimeout(this.#settling);
    this.value = { state: 'offline', reason: 'closed' };
  }

  #refresh() {
    clearTimeout(this.#settling);
    this.#settling = undefined;
    // Deferred, so that events which came together make one change.
    queueMicrotask(() => {
      if (this.#closed || this.#settling) return;
      const status = this.#judge();
      if (JSON.stringify(status) === JSON.stringify(this.value)) return;
      this.value = status;
      this.#onChange(status);
    });
  }

  /** @returns {import('../tickfan.js').Status} */
  #judge() {
    const link = this.#link;
    const replicas = this.#replicas();
    if (!link.transport) return link;
    // What is held dates from before the outage until its replacement is whole.
    if (!this.value.transport && replicas.some((replica) => replica.isBehind)) {
      return { state: 'offline', reason: 'connecting' };
    }
    const sources = replicas.flatMap((replica) => [...replica.staleSources]);
    return sources.length ? { ...link, state: 'stale', sources } : link;
  }
}
