import assert from 'node:assert/strict';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import WebSocket from 'ws';
import { sleep } from '../support/index.js';
import { SECRET, signToken } from '../support/tokens.js';

const LIVE_KEYS = 1000;
const MESSAGES_PER_SECOND = 1000;

export function config(redis) {
  const source = (stream, lines = '') => `
    [source ${stream}]
    stream = ${stream}
    redis = ${redis.url}
    channels = feed
    format = json
    ${lines}`;
  return `
    [auth]
    secret = ${SECRET}
    [stream prices]
    ttl = 5s
    lat = lat
    lon = lon
    [stream holdings]
    access = owner
    ttl = 5s
    [stream orders]
    kind = log
    access = owner
    retention = 5s
    [stream trades]
    kind = log
    history = 1000
    ${source('prices', 'remove_when = gone')}
    ${source('holdings', 'owner = user')}
    ${source('orders', 'owner = user')}
    ${source('trades')}
  `;
}

const pick = (items) => items[randomInt(items.length)];

/** A feed whose keys and owners are ever new, and clients that come and go on every transport. */
export class Churn {
  messages = 0;
  visits = 0;
  frames = 0;
  #daemon;
  #redis;
  #startedMs = performance.now();

  constructor(daemon, redis) {
    this.#daemon = daemon;
    this.#redis = redis;
  }

  /** A number from a window that slides on for ever. */
  #liveNumber() {
    return Math.floor(this.messages / 20) + randomInt(LIVE_KEYS);
  }

  /** Sends what is due. The rate is fixed, since the memory that is rightly held follows it. */
  publish() {
    const due = ((performance.now() - this.#startedMs) / 1000) * MESSAGES_PER_SECOND - this.messages;
    const records = Array.from({ length: Math.floor(due) }, () => ({
      symbol: `K${this.#liveNumber()}`,
      user: `u${this.#liveNumber() >> 3}`,
      last: randomInt(1e6) / 100,
      lat: 40 + Math.random(),
      lon: -74 + Math.random(),
      ...(randomInt(20) === 0 && { gone: true }),
    }));
    this.messages += records.length;
    return Promise.all(records.map((record) => this.#redis.publish('feed', JSON.stringify(record))));
  }

  #symbols() {
    return Array.from({ length: 10 }, () => `K${this.#liveNumber()}`);
  }

  #view() {
    const [west, south] = [-74 + Math.random(), 40 + Math.random()];
    return pick([
      `streams=prices&prices.symbols=${this.#symbols()}`,
      `streams=prices&prices.prefix=K${this.#liveNumber() >> 1}&prices.fields=last&prices.compact=1`,
      `streams=prices&prices.bbox=${[west, south, west + 0.2, south + 0.2]}&prices.max_points=${pick([20, 2000])}`,
      'streams=prices,holdings,orders&prices.follow=holdings',
      `streams=orders&orders.consumer=c${randomInt(3)}`,
      ...(randomInt(10) === 0 ? ['streams=trades'] : []),
    ]);
  }

  /** One client's whole stay. */
  async visit(stayMs) {
    const token = await signToken({ sub: `u${this.#liveNumber() >> 3}` });
    const stay = pick([this.#stream, this.#stream, this.#webSocket, this.#poll, this.#dawdle]);
    await stay.call(this, token, stayMs);
    this.visits += 1;
  }

  async #stream(token, stayMs) {
    const path = `/stream?${this.#view()}`;
    let resume;
    for (const stalls of [randomInt(5) === 0, false]) {
      resume = await this.#daemon.stream(path, { token, resume, keep: false });
      assert.equal(resume.status, 200, path);
      if (stalls) resume.pause();
      await sleep(stayMs / 2);
      resume.close();
      this.frames += resume.frameCount;
    }
  }

  async #webSocket(token, stayMs) {
    const url = `ws://${this.#daemon.listen}/prices/stream?symbols=${this.#symbols()}`;
    const socket = new WebSocket(url, { headers: { Authorization: `Bearer ${token}` } });
    await once(socket, 'open');
    await sleep(stayMs / 2);
    socket.send(JSON.stringify({ view: { symbols: this.#symbols() } }));
    await sleep(stayMs / 2);
    socket[pick(['close', 'terminate'])]();
    await once(socket, 'close');
  }

  async #poll(token, stayMs) {
    const path = `/poll?${this.#view()}`;
    const first = await this.#daemon.get(path, { token });
    await sleep(stayMs);
    const second = await this.#daemon.get(`${path}&cursor=${first.json.cursor}`, { token });
    assert.equal(second.status, 200, path);
  }

  async #dawdle(_token, stayMs) {
    const socket = this.#daemon.connect();
    socket.write(pick(['GET /prices/str', 'nonsense\r\n\r\n', 'GET /prices/snapshot HTTP/1.1\r\nHost: a\r\n\r\n']));
    await sleep(stayMs);
    socket.destroy();
  }
}
