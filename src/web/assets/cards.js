// The cards beside the watchlist: the demo user's portfolio, and one for each log.
import { Cell } from './cells.js';
import { el, setChildren, setText } from './dom.js';
import { formatPercent, formatValue, labelOf, numberOf, trendOf } from './format.js';

/** @typedef {import('../tickfan.js').Fields} Fields */

const EVENTS_SHOWN = 40;

/**
 * @param {string} title
 * @param {...Node} children
 */
export function card(title, ...children) {
  const head = el('div', { class: 'card-head' }, el('h2', {}, title));
  return el('section', { class: 'card', 'aria-label': title }, head, ...children);
}

/** A line of the portfolio, or its total. */
class Position {
  #cells = ['quantity', 'avg_cost', 'value', 'profit', 'cash'].map((name) => new Cell(name));
  #percent = el('span', { class: 'gain' });

  /** @param {string} key */
  constructor(key) {
    const [quantity, cost, value, profit, cash] = this.#cells.map((cell) => cell.element);
    if (key === 'total') {
      const gain = el('span', { class: 'gain' }, profit);
      const summary = el('p', {}, gain, this.#percent, el('small', {}, 'Cash ', cash));
      this.element = el('div', { class: 'total' }, el('p', { class: 'figure' }, value), summary);
    } else {
      const held = el('small', {}, quantity, ' at ', cost);
      const left = el('div', {}, el('bdi', { class: 'name' }, key), held);
      this.element = el('li', {}, left, el('div', {}, value, this.#percent));
    }
    this.element.dataset.key = key;
  }

  /** @param {Fields} record */
  show(record) {
    for (const cell of this.#cells) cell.show(record);
    const percent = numberOf(record, 'profit_percent');
    setText(this.#percent, formatPercent(percent));
    this.element.dataset.trend = trendOf(percent);
  }
}

export class Portfolio {
  static STREAMS = ['portfolio', 'returns'];
  #total = new Position('total');
  #list = el('ul', { class: 'lines' });
  /** @type {Map<string, Position>} */
  #positions = new Map();
  element = card('Portfolio', this.#total.element, this.#list);

  /** @param {import('../tickfan.js').Feed} feed */
  show(feed) {
    const [holdings, returns] = Portfolio.STREAMS.map((stream) => feed.records(stream));
    const keys = [...holdings.keys()].sort();
    this.#positions = new Map(
      keys.map((key) => [key, this.#positions.get(key) ?? new Position(key)]),
    );
    for (const [key, position] of this.#positions) {
      position.show({ ...holdings.get(key), ...returns.get(key) });
    }
    this.#total.show(returns.get('total') ?? {});
    setChildren(
      this.#list,
      [...this.#positions.values()].map(({ element }) => element),
    );
  }
}

export class EventLog {
  #list = el('ul', { class: 'lines log', tabindex: '0' });
  /** @type {(() => HTMLElement)[]} */
  #pending = [];

  /** @param {string} stream */
  constructor(stream) {
    this.element = card(labelOf(stream), this.#list, el('p', { class: 'note' }, 'No events yet.'));
  }

  /** @param {import('../tickfan.js').LogEvent} event */
  add(event) {
    this.#queue(() => el('li', { 'data-id': event.id }, ...describe(event)));
  }

  /** @param {import('../tickfan.js').Gap} gap */
  addGap({ missed }) {
    const text = missed ? `${missed} missed` : 'Events may be missing here';
    this.#queue(() => el('li', { class: 'gap' }, text));
  }

  /**
   * A busy log sends far more than can be shown, so only the newest are built, once a frame.
   * @param {() => HTMLElement} build
   */
  #queue(build) {
    if (!this.#pending.length) requestAnimationFrame(() => this.#flush());
    if (this.#pending.push(build) > EVENTS_SHOWN) this.#pending.shift();
  }

  #flush() {
    for (const build of this.#pending.splice(0)) this.#list.prepend(build());
    while (this.#list.children.length > EVENTS_SHOWN) this.#list.lastElementChild?.remove();
  }
}

/** @param {import('../tickfan.js').LogEvent} event */
function describe({ key, seq, data }) {
  const name = el('bdi', { class: 'name' }, key || `#${seq}`);
  const { side, quantity, price, status, time } = data;
  if ((side !== 'buy' && side !== 'sell') || typeof time !== 'number' || !status) {
    const pairs = Object.entries(data).map(([field, value]) =>
      el('span', {}, `${labelOf(field)} `, el('bdi', {}, formatValue(field, value))),
    );
    return [el('div', {}, name, el('small', { class: 'pairs' }, ...pairs))];
  }
  const size = `${formatValue('quantity', quantity)} at ${formatValue('price', price)}`;
  const state = el('span', { class: 'state', 'data-status': String(status) }, String(status));
  return [
    el('span', { class: 'pill side', 'data-trend': side === 'buy' ? 'up' : 'down' }, side),
    el('div', {}, name, el('small', {}, size)),
    el('div', {}, state, el('small', {}, formatValue('time', time))),
  ];
}
