// Elements that show one field and flash when it changes, and the lines beside them.
import { el, setChildren, setText } from './dom.js';
import { formatValue, labelOf, numberOf, trendOf, valueOf } from './format.js';

/** @typedef {import('../tickfan.js').Fields} Fields */

const SVG = 'http://www.w3.org/2000/svg';

export class Cell {
  #name;
  #flashes;
  #number = NaN;
  #odd = false;

  /**
   * @param {string} name
   * @param {boolean} [flashes]
   */
  constructor(name, flashes = false) {
    this.#name = name;
    this.#flashes = flashes;
    this.element = el('bdi', { class: 'cell', 'data-field': name });
  }

  /** @param {Fields | undefined} record */
  show(record) {
    setText(this.element, formatValue(this.#name, valueOf(record, this.#name)));
    const number = numberOf(record, this.#name);
    const trend = trendOf(number - this.#number);
    this.#number = number;
    if (!this.#flashes || trend === 'flat') return;
    // Two names for one animation: switching between them restarts it, with no timer or reflow.
    this.#odd = !this.#odd;
    this.element.dataset.flash = `${trend} ${this.#odd ? 'odd' : 'even'}`;
  }
}

/** Every field of a record, as a definition list. */
export class FieldList {
  element = el('dl', { class: 'fields' });
  /** @type {Map<string, {cell: Cell, item: HTMLElement}>} */
  #items = new Map();

  /**
   * @param {Fields | undefined} record
   * @param {string[]} [names]
   */
  show(record, names = Object.keys(record ?? {})) {
    const items = names.map((name) => {
      const { cell, item } = this.#items.get(name) ?? this.#add(name);
      cell.show(record);
      return item;
    });
    setChildren(this.element, items);
  }

  /** @param {string} name */
  #add(name) {
    const cell = new Cell(name);
    const item = el('div', {}, el('dt', {}, labelOf(name)), el('dd', {}, cell.element));
    this.#items.set(name, { cell, item });
    return { cell, item };
  }
}

export class Sparkline {
  element = document.createElementNS(SVG, 'svg');
  #area = document.createElementNS(SVG, 'polygon');
  #line = document.createElementNS(SVG, 'polyline');

  constructor() {
    this.element.classList.add('spark');
    this.element.setAttribute('viewBox', '0 0 1000 100');
    this.element.setAttribute('preserveAspectRatio', 'none');
    this.element.setAttribute('aria-hidden', 'true');
    this.element.append(this.#area, this.#line);
  }

  /** @param {number[]} history */
  show(history) {
    const values = history.length === 1 ? [history[0], history[0]] : history;
    const low = Math.min(...values);
    const range = Math.max(...values) - low;
    const points = values
      .map((value, i) => {
        const y = range ? 92 - (84 * (value - low)) / range : 50;
        return `${((1000 * i) / (values.length - 1)).toFixed(1)},${y.toFixed(1)}`;
      })
      .join(' ');
    this.#line.setAttribute('points', points);
    this.#area.setAttribute('points', points && `0,100 ${points} 1000,100`);
  }
}
