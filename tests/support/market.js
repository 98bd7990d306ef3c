import { encodeTick } from './tick.js';

/** Makes ticks, and knows what a table fed with all of them must hold. */
export class Market {
  /** {symbol: record} */
  expected = {};
  /** Ticks made so far. Each carries its own number as `volume`. */
  count = 0;

  constructor(symbolCount = 50) {
    this.symbols = Array.from({ length: symbolCount }, (_, index) => `S${index}`);
  }

  /** The next ticks, as {key, value}. The symbols take turns. */
  take(count) {
    return Array.from({ length: count }, () => {
      const symbol = this.symbols[this.count % this.symbols.length];
      this.count += 1;
      this.expected[symbol] = { last: 100 + (this.count % 997) / 4, volume: this.count };
      return { key: symbol, value: encodeTick({ symbol, ...this.expected[symbol] }) };
    });
  }

  /** Sends the next ticks to the Redis channel `ticks`. */
  publish(redis, count = this.symbols.length) {
    return Promise.all(this.take(count).map(({ value }) => redis.publish('ticks', value)));
  }

  /** Appends the next ticks to the Redis Stream `ticks`. */
  append(redis, count = this.symbols.length) {
    return Promise.all(this.take(count).map((record) => redis.xadd('ticks', record)));
  }

  only(symbols) {
    return Object.fromEntries(symbols.map((symbol) => [symbol, this.expected[symbol]]));
  }
}

/** A config that feeds `prices` from what Market.publish sends; `server` holds [server] lines. */
export const marketConfig = (redis, server = '') => `
  [server]
  ${server}
  [stream prices]
  [source ticks]
  stream = prices
  redis = ${redis.url}
  channels = ticks
`;
