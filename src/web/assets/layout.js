// Which of a stream's fields the watchlist shows, judged from the records themselves.
import { isTime, numberOf } from './format.js';

/** @typedef {import('../tickfan.js').Fields} Fields */

const COLUMNS_MAX = 5;
/** A whole number this large is an id or a time, not something to chart. */
const SERIAL_MIN = 1e9;
const LEADS = ['last', 'price', 'speed', 'value'];
const QUOTE_COLUMNS = ['bid', 'ask', 'volume'];
const REFERENCES = ['open', 'close'];
const QUOTE_ORDER = 'open high low close volume time bid bid_size ask ask_size status'.split(' ');

/**
 * @param {string} name
 * @param {number} number
 */
function isMeasure(name, number) {
  if (Number.isNaN(number) || isTime(name)) return false;
  const named = LEADS.includes(name) || REFERENCES.includes(name);
  return named || !Number.isInteger(number) || Math.abs(number) < SERIAL_MIN;
}

export class Layout {
  /** The field that is charted and flashes. */
  lead = '';
  /** The field that the lead's change is measured from. */
  reference = '';
  /** @type {string[]} */
  columns = [];
  /** @type {Map<string, boolean>} Each field seen, and whether it could be charted. */
  #fields = new Map();
  /** @type {Set<string>} The fields that have been seen to change. */
  #moving = new Set();

  /**
   * @param {Fields} record
   * @param {Fields | undefined} previous
   * @returns {boolean} whether the layout changed
   */
  learn(record, previous) {
    const known = this.#fields.size + this.#moving.size;
    for (const name of Object.keys(record)) {
      const number = numberOf(record, name);
      if (!this.#fields.has(name)) this.#fields.set(name, isMeasure(name, number));
      if (number - numberOf(previous, name)) this.#moving.add(name);
    }
    if (this.#fields.size + this.#moving.size === known) return false;
    const before = this.#outline();
    this.#arrange();
    return this.#outline() !== before;
  }

  #outline() {
    return JSON.stringify([this.lead, this.reference, this.columns]);
  }

  #arrange() {
    const names = [...this.#fields.keys()];
    const numbers = names.filter((name) => this.#fields.get(name));
    const moving = numbers.find((name) => this.#moving.has(name));
    this.lead = LEADS.find((name) => numbers.includes(name)) ?? moving ?? numbers[0] ?? '';
    const quoted = this.lead === 'last' || this.lead === 'price';
    this.reference = (quoted && REFERENCES.find((name) => numbers.includes(name))) || '';
    const quotes = QUOTE_COLUMNS.filter((name) => names.includes(name));
    const others = quoted && quotes.length ? quotes : names.filter((name) => name !== this.lead);
    this.columns = others.slice(0, COLUMNS_MAX - 1);
  }

  /** @param {Fields | undefined} record */
  changePercent(record) {
    const from = numberOf(record, this.reference);
    return (100 * (numberOf(record, this.lead) - from)) / Math.abs(from);
  }

  /**
   * All fields but the lead, a quote's in their usual order.
   * @param {Fields | undefined} record
   */
  details(record) {
    const names = Object.keys(record ?? {}).filter((name) => name !== this.lead);
    const rank = (/** @type {string} */ name) => QUOTE_ORDER.indexOf(name) + 1 || Infinity;
    return this.reference ? names.sort((a, b) => rank(a) - rank(b) || 0) : names;
  }
}
