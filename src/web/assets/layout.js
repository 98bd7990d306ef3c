// Which of a stream's fields the watchlist shows, judged from the records themselves.
import { isTime, numberOf } from './format.js';

/** @typedef {import('../tickfan.js').Fields} Fields */

const COLUMNS_MAX = 5;
const LEADS = ['last', 'price', 'speed', 'value'];
const QUOTE_COLUMNS = ['bid', 'ask', 'volume'];
const REFERENCES = ['open', 'close'];
const QUOTE_ORDER = 'open high low close volume time bid bid_size ask ask_size status'.split(' ');

export class Layout {
  /** The field that is charted and flashes. */
  lead = '';
  /** The field that the lead's change is measured from. */
  reference = '';
  /** @type {string[]} */
  columns = [];
  /** @type {Map<string, boolean>} Each field seen, and whether it held a number. */
  #fields = new Map();

  /**
   * @param {Fields} record
   * @returns {boolean} whether the layout changed
   */
  learn(record) {
    const known = this.#fields.size;
    for (const name of Object.keys(record)) {
      if (!this.#fields.has(name)) this.#fields.set(name, !Number.isNaN(numberOf(record, name)));
    }
    if (this.#fields.size === known) return false;
    const names = [...this.#fields.keys()];
    const numbers = names.filter((name) => this.#fields.get(name) && !isTime(name));
    this.lead = LEADS.find((name) => numbers.includes(name)) ?? numbers[0] ?? '';
    const quoted = this.lead === 'last' || this.lead === 'price';
    this.reference = (quoted && REFERENCES.find((name) => numbers.includes(name))) || '';
    const quotes = QUOTE_COLUMNS.filter((name) => names.includes(name));
    const others = quoted && quotes.length ? quotes : names.filter((name) => name !== this.lead);
    this.columns = others.slice(0, COLUMNS_MAX - 1);
    return true;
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
