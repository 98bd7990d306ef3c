// One key of the watchlist, as a table row and as the large card above the table.
import { Cell, FieldList, Sparkline } from './cells.js';
import { el, setText } from './dom.js';
import { formatPercent, formatValue, labelOf, numberOf, trendOf } from './format.js';

/**
 * @typedef {import('../tickfan.js').Fields} Fields
 * @typedef {import('./layout.js').Layout} Layout
 */

const HISTORY_KEPT = 400;
const SPARK_POINTS = 60;

/** @param {Layout} layout */
export function headerRow({ lead, reference, columns }) {
  const th = (/** @type {string} */ kind, text = '') =>
    el('th', { class: kind, scope: 'col' }, text);
  return el(
    'tr',
    {},
    th('key', reference ? 'symbol' : 'key'),
    ...(lead ? [th('trend', 'trend'), th('lead', labelOf(lead))] : []),
    ...(reference ? [th('change', 'change')] : []),
    ...columns.map((name) => th(lead ? 'extra' : '', labelOf(name))),
    th('remove'),
  );
}

/**
 * Colours an element and its pill by the day's change, or else by the way that its line goes.
 * @param {HTMLElement} element
 * @param {HTMLElement} pill
 * @param {number} percent
 * @param {number[]} history
 */
function showTrend(element, pill, percent, history) {
  setText(pill, formatPercent(percent));
  const moved = history[history.length - 1] - history[0];
  element.dataset.trend = trendOf(Number.isFinite(percent) ? percent : moved);
}

export class Row {
  /** @type {number[]} The lead's values since the page was opened. */
  history = [];
  /** @type {Fields | undefined} */
  record;
  #layout;
  /** @type {Cell[]} */
  #cells = [];
  #spark = new Sparkline();
  #change = el('span', { class: 'pill' });
  #charted = '';

  /**
   * @param {string} key
   * @param {Layout} layout
   */
  constructor(key, layout) {
    this.key = key;
    this.#layout = layout;
    this.element = el('tr', { 'data-key': key });
    this.build();
  }

  /** Makes the cells that the layout asks for. */
  build() {
    const { lead, reference, columns } = this.#layout;
    const td = (/** @type {string} */ kind, /** @type {Node} */ child) =>
      el('td', { class: kind }, child);
    const leadCell = new Cell(lead, true);
    const others = columns.map((name) => new Cell(name));
    const name = el('button', { title: this.key }, el('bdi', {}, this.key));
    this.#cells = [leadCell, ...others];
    this.element.replaceChildren(
      el('th', { class: 'key', scope: 'row' }, name),
      ...(lead ? [td('trend', this.#spark.element), td('lead', leadCell.element)] : []),
      ...(reference ? [td('change', this.#change)] : []),
      ...others.map((cell) => td(lead ? 'extra' : '', cell.element)),
      td('remove', el('button', { 'aria-label': `Remove ${this.key}` }, '×')),
    );
    if (lead !== this.#charted) this.history = [];
    this.#charted = lead;
    this.show(this.record);
  }

  /** @param {Fields | undefined} record */
  show(record) {
    this.record = record;
    this.element.classList.toggle('unknown', !record);
    for (const cell of this.#cells) cell.show(record);
    const value = numberOf(record, this.#layout.lead);
    if (Number.isFinite(value) && value !== this.history.at(-1)) {
      if (this.history.push(value) > HISTORY_KEPT) this.history.shift();
      this.#spark.show(this.history.slice(-SPARK_POINTS));
    }
    showTrend(this.element, this.#change, this.#layout.changePercent(record), this.history);
  }
}

export class Detail {
  #element;
  #layout;
  #row;
  #lead;
  #change = el('span', { class: 'pill' });
  #chart = new Sparkline();
  #high = el('span');
  #low = el('span');
  #fields = new FieldList();

  /**
   * @param {HTMLElement} element
   * @param {Layout} layout
   * @param {Row} row
   */
  constructor(element, layout, row) {
    this.#element = element;
    this.#layout = layout;
    this.#row = row;
    this.#lead = new Cell(layout.lead);
    const figure = el('p', { class: 'figure' }, this.#lead.element);
    figure.append(layout.reference ? this.#change : el('small', {}, labelOf(layout.lead)));
    const scale = el('div', { class: 'scale' }, this.#high, this.#low);
    const chart = el('div', { class: 'chart' }, this.#chart.element, scale);
    const title = el('div', {}, el('h2', {}, el('bdi', {}, row.key)), layout.lead && figure);
    element.dataset.key = row.key;
    element.replaceChildren(title, layout.lead && chart, this.#fields.element);
  }

  show() {
    const { record, history } = this.#row;
    const { lead } = this.#layout;
    this.#lead.show(record);
    this.#chart.show(history);
    setText(this.#high, history.length ? formatValue(lead, Math.max(...history)) : '');
    setText(this.#low, history.length ? formatValue(lead, Math.min(...history)) : '');
    this.#fields.show(record, this.#layout.details(record));
    showTrend(this.#element, this.#change, this.#layout.changePercent(record), history);
  }
}
