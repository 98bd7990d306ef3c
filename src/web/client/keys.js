// Finding a key by the spelling that was asked for.

/** @type {Record<string, string>} */
const ALIKE = {
  '\u064a': '\u06cc',
  '\u0649': '\u06cc',
  '\u0643': '\u06a9',
  '\u200c': '',
  '+': ' ',
};

/**
 * Keys that the server takes for the same one fold to the same text.
 * @param {string} key
 */
export function folded(key) {
  return key
    .normalize('NFKC')
    .toUpperCase() // there and back, so that the two sigmas, or ß and ss, meet
    .toLowerCase()
    .replace(/[\u0660-\u0669\u06f0-\u06f9]/g, (digit) => String(digit.charCodeAt(0) & 15))
    .replace(/[\u064a\u0649\u0643\u200c+]/g, (letter) => ALIKE[letter]);
}

export class Spellings {
  /** @type {Map<string, string[]>} */
  #keys = new Map();

  /** @param {string} key */
  add(key) {
    const fold = folded(key);
    this.#keys.set(fold, [...(this.#keys.get(fold) ?? []), key]);
  }

  /** @param {string} key */
  remove(key) {
    const fold = folded(key);
    const others = this.find(key).filter((other) => other !== key);
    if (others.length) this.#keys.set(fold, others);
    else this.#keys.delete(fold);
  }

  /** @param {string} asked */
  find(asked) {
    return this.#keys.get(folded(asked)) ?? [];
  }
}
