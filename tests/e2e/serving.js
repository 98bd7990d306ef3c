// What the tests of the serving side share: a daemon fed from Redis, and clients of every kind.
import { once } from 'node:events';
import WebSocket from 'ws';
import { defer, encodeTick, mergePatch, startRedis, startTickfan, waitFor } from '../support/index.js';
import { SECRET } from '../support/tokens.js';

/**
 * A daemon whose stream `prices` reads Ticks from Redis. Each of `lines` ({server, auth, stream,
 * source, more}) is added to that section. feed() returns once the daemon holds its last tick.
 */
export async function startPrices(t, lines = {}, options = {}) {
  const redis = await startRedis(t);
  const config = ({ server = '', auth = `secret = ${SECRET}`, stream = '', source = '', more = '' }) => `
    [server]
    ${/^\s*interval/m.test(server) ? '' : 'interval = 20ms'}
    ${server}
    [auth]
    ${auth}
    [stream prices]
    ${stream}
    [source ticks]
    stream = prices
    redis = ${redis.url}
    channels = ticks
    ${source}
    ${more}`;
  const daemon = await startTickfan(t, config(lines), options);
  const publish = (...ticks) => Promise.all(ticks.map((tick) => redis.publish('ticks', encodeTick(tick))));
  const feed = async (...ticks) => {
    await publish(...ticks);
    const { symbol, ...fields } = ticks.at(-1);
    const holdsLast = async () => {
      const { data } = (await daemon.post('/prices/snapshot', { symbols: [symbol] })).json;
      return Object.entries(fields).every(([name, value]) => data[symbol]?.[name] === value);
    };
    await waitFor(holdsLast, `${symbol} to be in the table`);
  };
  return { daemon, redis, config, publish, feed };
}

export const manyTicks = (count, fields) =>
  Array.from({ length: count }, (_, i) => ({ symbol: `S${i}`, ...fields }));

/** A bare socket that gathers what it is sent in `received`, one character a byte. */
export function openRaw(t, endpoint, bytes = '') {
  const socket = endpoint.connect().setEncoding('latin1');
  Object.assign(socket, { received: '', hungUp: false });
  socket.on('data', (text) => (socket.received += text)).on('close', () => (socket.hungUp = true));
  socket.until = (pattern) => waitFor(() => socket.received.match(pattern), () => `${pattern} in ${socket.received}`);
  socket.untilEnd = async () => (await waitFor(() => socket.hungUp, 'the hang-up')) && socket.received;
  socket.write(bytes);
  defer(t, () => socket.destroy());
  return socket;
}

/** The `ws` client, keeping `events`, the merged `state` and, in the end, `closeCode`. */
export async function openWebSocket(t, endpoint, path, { protocols, ...options } = {}) {
  const socket = new WebSocket(endpoint.url.replace('http', 'ws') + path, protocols, { ca: endpoint.ca, ...options });
  const taken = new Map();
  Object.assign(socket, { events: [], state: undefined, closeCode: undefined });
  socket.on('close', (code) => (socket.closeCode = code));
  socket.on('message', (text) => {
    const event = JSON.parse(text);
    socket.events.push(event);
    if (event.event === 'message') socket.state = mergePatch(event.data.snapshot ? {} : socket.state, event.data.data);
  });
  socket.next = async (name) => {
    const index = taken.get(name) ?? 0;
    taken.set(name, index + 1);
    const find = () => socket.events.filter(({ event }) => event === name)[index];
    return (await waitFor(find, () => `a ${name} event in ${JSON.stringify(socket.events)}`)).data;
  };
  socket.untilClosed = () => waitFor(() => socket.closeCode, 'the close');
  defer(t, () => socket.terminate());
  await once(socket, 'open');
  return socket.on('error', () => {});
}
