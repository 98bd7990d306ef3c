// The box that finds keys and adds them to the watchlist.
import { foldKey } from '../tickfan.js';
import { el, find } from './dom.js';

const MATCHES_MAX = 8;
const KEYS_FRESH_MS = 30000;

export class Search {
  #input = /** @type {HTMLInputElement} */ (find('#search'));
  #list = find('#matches');
  #loadKeys;
  #onPick;
  /** @type {{key: string, fold: string}[]} */
  #keys = [];
  #loadedAt = -Infinity;
  /** @type {string[]} */
  #matches = [];
  #active = 0;

  /**
   * @param {() => Promise<string[]>} loadKeys
   * @param {(key: string) => void} onPick
   */
  constructor(loadKeys, onPick) {
    this.#loadKeys = loadKeys;
    this.#onPick = onPick;
    this.#input.addEventListener('focus', () => this.#refresh());
    this.#input.addEventListener('input', () => this.#match());
    this.#input.addEventListener('keydown', (event) => this.#press(event));
    this.#input.addEventListener('blur', () => this.#offer([]));
    // Keeps the focus in the box, whose blur would take the list away before the click.
    this.#list.addEventListener('mousedown', (event) => event.preventDefault());
  }

  async #refresh() {
    this.#match();
    if (Date.now() - this.#loadedAt < KEYS_FRESH_MS) return;
    // With no list of keys, what is typed can still be added as it stands.
    const keys = await this.#loadKeys().catch(() => []);
    if (!keys.length) return;
    this.#keys = keys.map((key) => ({ key, fold: foldKey(key) }));
    this.#loadedAt = Date.now();
    if (document.activeElement === this.#input) this.#match();
  }

  #match() {
    const typed = this.#input.value.trim();
    const wanted = foldKey(typed);
    if (!wanted) return this.#offer([]);
    const found = this.#keys
      .filter(({ fold }) => fold.includes(wanted))
      .sort(
        (a, b) => a.fold.indexOf(wanted) - b.fold.indexOf(wanted) || a.fold.length - b.fold.length,
      )
      .slice(0, MATCHES_MAX)
      .map(({ key }) => key);
    this.#offer(found.length ? found : [typed], found.length ? '' : 'not seen yet');
  }

  /**
   * @param {string[]} matches
   * @param {string} [remark]
   */
  #offer(matches, remark = '') {
    this.#matches = matches;
    this.#list.hidden = !matches.length;
    this.#input.setAttribute('aria-expanded', String(matches.length > 0));
    this.#list.replaceChildren(
      ...matches.map((key, i) => {
        const option = el('li', { role: 'option', id: `match-${i}` }, el('bdi', {}, key));
        option.append(el('small', {}, remark));
        option.addEventListener('click', () => this.#pick(key));
        return option;
      }),
    );
    this.#activate(0);
  }

  /** @param {number} index */
  #activate(index) {
    this.#active = index;
    this.#input.setAttribute('aria-activedescendant', this.#list.children[index]?.id ?? '');
    [...this.#list.children].forEach((option, i) => (option.ariaSelected = String(i === index)));
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const count = this.#matches.length;
    if (!count || event.isComposing) return;
    if (event.key === 'Enter') this.#pick(this.#matches[this.#active]);
    else if (event.key === 'ArrowDown') this.#activate((this.#active + 1) % count);
    else if (event.key === 'ArrowUp') this.#activate((this.#active + count - 1) % count);
    else return;
    event.preventDefault();
  }

  /** @param {string} key */
  #pick(key) {
    this.#input.value = '';
    this.#offer([]);
    this.#onPick(key);
  }
}
