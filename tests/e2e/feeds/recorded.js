// The recorded feeds, and the table that each example config should make of its feed, worked out
// with protobufjs and plain JavaScript.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import protobuf from 'protobufjs';
import { feedPath, root } from '../../support/index.js';

const examples = join(root, 'conf/examples');

export const linesOf = (name) => readFileSync(feedPath(name), 'utf8').split(/\r?\n/).filter(Boolean);
const base64Lines = (name) => linesOf(name).map((line) => Buffer.from(line, 'base64'));

/** An example config with other broker lines, and the files that it needs. */
export function example(name, brokerLines) {
  const text = readFileSync(join(examples, `${name}.ini`), 'utf8');
  const schemas = readdirSync(examples).filter((file) => file.endsWith('.desc'));
  return {
    config: text.replace(/^redis = .*\nchannels = .*$/m, brokerLines),
    files: Object.fromEntries(schemas.map((file) => [file, readFileSync(join(examples, file))])),
  };
}

function decodeAll(file, name, messages) {
  const source = readFileSync(join(examples, file), 'utf8');
  const type = protobuf.parse(source, { keepCase: true }).root.lookupType(name);
  return messages.map((bytes) => type.toObject(type.decode(bytes), { longs: Number }));
}

const optional = (convert) => (value) => (value === undefined ? undefined : convert(value));
const number = optional(Number);
const percent = optional((text) => Number(`${text}e2`));
const shortestFloat = optional((value) => {
  for (let digits = 1; ; digits++) {
    const candidate = Number(value.toPrecision(digits));
    if (Math.fround(candidate) === value) return candidate;
  }
});

/** Applies [key, fields, order] updates one by one. */
function merge(updates) {
  const table = {};
  const newest = {};
  for (const [key, fields, order] of updates) {
    if (order < newest[key]) continue;
    newest[key] = order;
    const present = Object.entries(fields).filter(([, value]) => value !== undefined);
    table[key] = { ...table[key], ...Object.fromEntries(present) };
  }
  return table;
}

const yahoo = (messages) => merge(decodeAll('yahoo.proto', 'Pricing', messages).map((quote) => [quote.id, {
  last: shortestFloat(quote.price ?? 0),
  change: shortestFloat(quote.change ?? 0),
  change_percent: shortestFloat(quote.change_percent ?? 0),
  high: shortestFloat(quote.day_high),
  low: shortestFloat(quote.day_low),
  volume: quote.day_volume,
  time: quote.time ?? 0,
  currency: quote.currency,
  exchange: quote.exchange,
}]));

const mexc = (messages) => merge(decodeAll('mexc.proto', 'Push', messages)
  .filter(({ bookTicker }) => bookTicker)
  .map(({ symbol, sendTime, bookTicker: book }) => [symbol, {
    bid: number(book.bidPrice), bid_size: number(book.bidQuantity),
    ask: number(book.askPrice), ask_size: number(book.askQuantity), time: sendTime,
  }]));

const parseAll = (lines) => lines.map((line) => JSON.parse(line));

const binance = (lines) => merge(parseAll(lines).flatMap((message) => message.data ?? message).map((ticker) => [ticker.s, {
  last: number(ticker.c), open: number(ticker.o), high: number(ticker.h), low: number(ticker.l),
  volume: number(ticker.v), change: number(ticker.p), change_percent: number(ticker.P), time: ticker.E,
}, ticker.E]));

const bybit = (lines) => merge(parseAll(lines).map(({ data, ts }) => [data.symbol, {
  last: number(data.lastPrice),
  bid: number(data.bid1Price ?? data.bidPrice),
  ask: number(data.ask1Price ?? data.askPrice),
  bid_size: number(data.bid1Size ?? data.bidSize),
  volume: number(data.volume24h),
  change_percent: percent(data.price24hPcnt),
  time: ts,
}]));

const coinbase = (lines) => merge(parseAll(lines).filter(({ type }) => type === 'ticker').map((ticker) => [ticker.product_id, {
  last: number(ticker.price), bid: number(ticker.best_bid), ask: number(ticker.best_ask),
  open: number(ticker.open_24h), volume: number(ticker.volume_24h), time: Date.parse(ticker.time),
}, ticker.sequence]));

const kraken = (lines) => merge(parseAll(lines).filter(Array.isArray).map(([, values, , pair]) => [pair, {
  last: number(values.c[0]), bid: number(values.b[0]), ask: number(values.a[0]),
  high: number(values.h[1]), low: number(values.l[1]), volume: number(values.v[1]),
}]));

/** Only the last message counts, as each is the whole fleet. */
const fleet = (otherFields) => (messages) => merge(decodeAll('gtfs.proto', 'Feed', messages.slice(-1))[0].entity
  .filter(({ vehicle }) => vehicle?.position)
  .map(({ vehicle: report }) => [report.vehicle.id, {
    lat: shortestFloat(report.position.latitude),
    lon: shortestFloat(report.position.longitude),
    route: report.trip?.route_id,
    time: report.timestamp * 1000,
    ...otherFields(report),
  }]));

const buses = fleet(({ position }) => ({ bearing: optional(Math.round)(position.bearing) }));
const trains = fleet(({ position, vehicle }) => ({
  bearing: shortestFloat(position.bearing),
  speed: optional((speed) => Math.round(speed * 36) / 10)(shortestFloat(position.speed)),
  label: vehicle.label,
}));

const filesIn = (folder) => readdirSync(feedPath(folder)).sort().map((file) => readFileSync(feedPath(join(folder, file))));

/** By the name of the example. */
export const feeds = {
  yahoo: { stream: 'prices', read: () => base64Lines('yahoo.b64'), tableOf: yahoo },
  mexc: { stream: 'prices', read: () => base64Lines('mexc.b64'), tableOf: mexc },
  binance: { stream: 'prices', read: () => linesOf('binance.jsonl'), tableOf: binance },
  bybit: { stream: 'prices', read: () => linesOf('bybit.jsonl'), tableOf: bybit },
  coinbase: { stream: 'prices', read: () => linesOf('coinbase.jsonl'), tableOf: coinbase },
  kraken: { stream: 'prices', read: () => linesOf('kraken.jsonl'), tableOf: kraken },
  'nyc-bus': { stream: 'vehicles', read: () => [readFileSync(feedPath('nyc-bus.pb'))], tableOf: buses },
  mbta: { stream: 'vehicles', read: () => filesIn('mbta-sequence'), tableOf: trains },
};
