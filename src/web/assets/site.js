// What both pages share: the server's description of itself, the token and the top bar.
import { connect } from '../tickfan.js';
import { el, find } from './dom.js';
import { StatusPill } from './status.js';

/**
 * @typedef {object} Stream
 * @property {string} name
 * @property {'state' | 'log'} kind
 * @property {'public' | 'token' | 'owner'} access
 * @property {string | null} [lat]
 * @property {string | null} [lon]
 */

const RETRY_MS = 2000;
const TOKEN_KEY = 'tickfan.token';
/** The pages may sit behind any path prefix. */
const base = new URL('..', import.meta.url);

export class Site {
  /** @type {Stream[]} Those that this visitor may read. */
  streams = [];
  /** @type {Stream[]} */
  locked = [];
  demo = false;
  tileUrl = '';
  #pill = new StatusPill();

  /** @param {'board' | 'map'} page */
  static async open(page) {
    const site = new Site();
    const brand = el('span', { class: 'brand' }, el('img', { src: 'assets/icon.svg', alt: '' }));
    brand.append(el('span', {}, 'tickfan'));
    find('#bar').append(brand, el('nav'), site.#pill.element);
    while (!(await site.#load().catch(() => false))) {
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS * (1 + Math.random())));
    }
    site.#fillBar(page);
    return site;
  }

  /** @param {Omit<import('../tickfan.js').Options, 'url'>} options */
  connect(options) {
    const asked = new URLSearchParams(location.search).get('transports');
    const feed = connect({
      url: base,
      token: () => this.#token(),
      transports: /** @type {any} */ (asked?.split(',')),
      onStatus: () => this.#pill.show(feed),
      onError: (error) => this.#pill.showError(error.message),
      ...options,
    });
    this.#pill.show(feed);
    return feed;
  }

  /** For a page that has nothing to connect to. */
  stayIdle() {
    this.#pill.element.hidden = true;
  }

  /** @param {string} path */
  async fetch(path) {
    const token = await this.#token();
    return fetch(new URL(path, base), {
      headers: token ? { Authorization: `Bearer ${token}` } : {},
    });
  }

  /** @returns {Promise<string | undefined>} nothing where a cookie, or no token, has to do */
  async #token() {
    if (!this.demo) return sessionStorage.getItem(TOKEN_KEY) ?? undefined;
    const response = await fetch(new URL('demo/token', base));
    if (!response.ok) throw new Error(`The server answered ${response.status}.`);
    return (await response.json()).token;
  }

  async #load() {
    const description = await (await fetch(new URL('board.json', base))).json();
    this.demo = description.demo;
    this.tileUrl = description.tile_url ?? '';
    /** @type {Stream[]} */
    const all = description.streams;
    // One stream that is closed to us would get the whole connection refused.
    const open = await Promise.all(all.map((stream) => this.#mayRead(stream)));
    this.streams = all.filter((_, i) => open[i]);
    this.locked = all.filter((_, i) => !open[i]);
    return true;
  }

  /** @param {Stream} stream */
  async #mayRead({ name, access }) {
    if (access === 'public' || this.demo) return true;
    const { status } = await this.fetch(`${name}/poll?symbols=`);
    if (status >= 500) throw new Error(`The server answered ${status}.`);
    return status === 200;
  }

  /** @param {'board' | 'map'} page */
  #fillBar(page) {
    const all = [...this.streams, ...this.locked];
    const nav = find('#bar nav');
    nav.append(el('a', { href: './', 'aria-current': String(page === 'board') }, 'Board'));
    if (all.some((stream) => stream.lat)) {
      nav.append(el('a', { href: 'map', 'aria-current': String(page === 'map') }, 'Map'));
    }
    if (this.demo) nav.after(el('span', { class: 'tag' }, 'Simulated data'));
    else if (all.some((stream) => stream.access !== 'public')) nav.after(tokenMenu());
  }
}

function tokenMenu() {
  const input = el('input', { type: 'password', 'aria-label': 'Token', autocomplete: 'off' });
  const hint =
    'Paste a JWT to read private streams. It is kept in this tab only; leave it empty to sign out.';
  const form = el('form', { class: 'card sheet' }, el('p', {}, hint), input);
  form.append(el('button', { class: 'primary' }, 'Use token'));
  form.addEventListener('submit', (event) => {
    event.preventDefault();
    // People paste the whole header line, with quotes; a JWT is the longest run of its alphabet.
    const runs = input.value.match(/[\w.-]+/g) ?? [];
    const [token] = runs.sort((a, b) => b.length - a.length);
    if (token) sessionStorage.setItem(TOKEN_KEY, token);
    else sessionStorage.removeItem(TOKEN_KEY);
    location.reload();
  });
  return el('details', { id: 'token', class: 'menu' }, el('summary', {}, 'Token'), form);
}
