// The watchlist of one state stream. Until the visitor edits it, a small stream is shown whole and
// a large one by its busiest keys.
import { foldKey } from '../tickfan.js';
import { find, setChildren, setText } from './dom.js';
import { numberOf } from './format.js';
import { Layout } from './layout.js';
import { Detail, Row, headerRow } from './row.js';

const SHOWN_WHOLE_MAX = 30;
const PICKED = 12;

export class Watchlist {
  layout = new Layout();
  /** @type {string[] | undefined} As they were asked for; undefined while the stream is shown whole. */
  #symbols;
  #stream;
  #storageKey;
  #feed;
  /** @type {Map<string, Row>} */
  #rows = new Map();
  #selected = '';
  /** @type {Detail | undefined} */
  #detail;
  #body = find('#watchlist tbody');

  /**
   * @param {string} stream
   * @param {() => import('../tickfan.js').Feed} feed
   */
  constructor(stream, feed) {
    this.#stream = stream;
    this.#feed = feed;
    this.#storageKey = `tickfan.watchlist ${location.pathname} ${stream}`;
    const asked = new URLSearchParams(location.search).get('symbols');
    const saved = JSON.parse(localStorage.getItem(this.#storageKey) ?? 'null') ?? undefined;
    this.#symbols = asked?.split(/,\s*/).filter(Boolean) ?? saved;
    this.#body.addEventListener('click', (event) => this.#click(event));
    find('#detail').hidden = true;
  }

  /** @returns {import('../tickfan.js').View} */
  get view() {
    return { symbols: this.#symbols };
  }

  /** @param {string} key */
  add(key) {
    const symbols = this.#symbols ?? [...this.#rows.keys()];
    this.#selected = key;
    this.#detail = undefined;
    const watched = symbols.some((symbol) => foldKey(symbol) === foldKey(key));
    this.#edit(watched ? symbols : [key, ...symbols]);
  }

  show() {
    const records = this.#feed().records(this.#stream);
    if (!this.#symbols && records.size > SHOWN_WHOLE_MAX) this.#watch(busiest(records));
    const keys = this.#keys();
    const learned = keys.filter((key) =>
      this.layout.learn(records.get(key) ?? {}, this.#rows.get(key)?.record),
    );
    if (learned.length) this.#rebuild();
    this.#rows = new Map(
      keys.map((key) => [key, this.#rows.get(key) ?? new Row(key, this.layout)]),
    );
    const rows = [...this.#rows.values()];
    for (const row of rows) if (row.record !== records.get(row.key)) row.show(records.get(row.key));
    setChildren(
      this.#body,
      rows.map(({ element }) => element),
    );
    this.#showDetail();
    const empty = this.#symbols ? 'Search to add a key.' : `Nothing in ${this.#stream} yet.`;
    setText(find('#watchlist .note'), rows.length ? '' : empty);
  }

  /** In the feed's spelling where it has the key, else as asked. */
  #keys() {
    const feed = this.#feed();
    if (!this.#symbols) return [...feed.records(this.#stream).keys()].sort();
    const spelled = this.#symbols.flatMap((symbol) => {
      const keys = feed.keys(this.#stream, symbol);
      return keys.length ? keys : symbol;
    });
    return [...new Set(spelled)];
  }

  #rebuild() {
    find('#watchlist thead').replaceChildren(headerRow(this.layout));
    for (const row of this.#rows.values()) row.build();
    this.#detail = undefined;
  }

  #showDetail() {
    const card = find('#detail');
    const row = this.#rows.get(this.#selected) ?? this.#rows.values().next().value;
    card.hidden = !row;
    if (!row) return;
    if (!this.#detail || !row.element.hasAttribute('aria-current')) {
      this.#body.querySelector('[aria-current]')?.removeAttribute('aria-current');
      row.element.setAttribute('aria-current', 'true');
      this.#detail = new Detail(card, this.layout, row);
    }
    this.#detail.show();
  }

  /** @param {MouseEvent} event */
  #click(event) {
    const target = /** @type {HTMLElement} */ (event.target);
    const key = target.closest('tr')?.dataset.key;
    if (key === undefined) return;
    if (target.closest('.remove button')) {
      const symbols = this.#symbols ?? [...this.#rows.keys()];
      this.#edit(symbols.filter((symbol) => foldKey(symbol) !== foldKey(key)));
    } else {
      this.#selected = key;
      this.#showDetail();
      find('#detail').scrollIntoView({ block: 'nearest' });
    }
  }

  /** @param {string[]} symbols */
  #edit(symbols) {
    localStorage.setItem(this.#storageKey, JSON.stringify(symbols));
    this.#watch(symbols);
    this.show();
  }

  /** @param {string[]} symbols */
  #watch(symbols) {
    this.#symbols = symbols;
    this.#feed().setView(this.#stream, this.view);
  }
}

/** @param {ReadonlyMap<string, import('../tickfan.js').Fields>} records */
function busiest(records) {
  return [...records]
    .map(([key, record]) => ({ key, volume: numberOf(record, 'volume') || 0 }))
    .sort((a, b) => b.volume - a.volume)
    .slice(0, PICKED)
    .map(({ key }) => key);
}
