// The token, fetched from the application and renewed before it expires.

const TOKEN_TIMEOUT_MS = 10000;
const RENEW_SOONEST_MS = 1000;

export class Token {
  /** @type {string | undefined} */
  value;
  /** The server's clock minus ours, since the server's decides when a token expires. */
  clockOffset = 0;

  #source;
  #fetchedAt = 0;
  #expiresAt = Infinity;
  /** Share of the remaining life after which to renew; it differs so that clients spread out. */
  #renewShare = 0.7 + Math.random() * 0.1;
  #valid = false;
  /** @type {Promise<void> | undefined} */
  #fetching;

  /** @param {import('../tickfan.js').Options['token']} source */
  constructor(source) {
    this.#source = source;
  }

  get renewalDue() {
    const life = this.#expiresAt - this.clockOffset - this.#fetchedAt;
    const age = Date.now() - this.#fetchedAt;
    return !this.#fetching && age > Math.max(life * this.#renewShare, RENEW_SOONEST_MS);
  }

  /** The server refused it. */
  discard() {
    this.#valid = false;
  }

  /** @param {AbortSignal} signal */
  async ensure(signal) {
    if (!this.#valid || this.#expiresAt - this.clockOffset < Date.now()) await this.renew(signal);
  }

  /** @param {AbortSignal} signal */
  renew(signal) {
    return (this.#fetching ??= this.#fetch(signal).finally(() => {
      this.#fetching = undefined;
      this.#fetchedAt = Date.now();
    }));
  }

  /** @param {AbortSignal} signal */
  async #fetch(signal) {
    const source = this.#source;
    let timer;
    let stop = () => {};
    try {
      /** @type {string | undefined | void} */
      const token = await new Promise((resolve, reject) => {
        stop = () => reject(new Error('the token callback did not answer'));
        timer = setTimeout(stop, TOKEN_TIMEOUT_MS);
        signal.addEventListener('abort', stop);
        Promise.resolve(typeof source === 'function' ? source() : source).then(resolve, reject);
      });
      // Going on with no token would quietly turn a user's stream into an anonymous one.
      if (!token && this.value) throw new Error('the token callback returned no token');
      // A line end, as a file or a command leaves, would make the WebSocket constructor throw.
      this.value = token ? String(token).trim() : undefined;
      this.#expiresAt = token ? expiryOf(token) : Infinity;
      this.#valid = true;
    } finally {
      clearTimeout(timer);
      signal.removeEventListener('abort', stop);
    }
  }
}

/**
 * Unix milliseconds. A token that is no JWT is left for the server to refuse, with the cause.
 * @param {string} token
 */
function expiryOf(token) {
  try {
    const claims = atob(token.split('.')[1].replaceAll('-', '+').replaceAll('_', '/'));
    return JSON.parse(claims).exp * 1000 || Infinity;
  } catch {
    return Infinity;
  }
}
