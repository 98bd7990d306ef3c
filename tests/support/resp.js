import { once } from 'node:events';
import net from 'node:net';

const CRLF = Buffer.from('\r\n');

function encode(words) {
  const parts = words.flatMap((word) => {
    const bytes = word instanceof Uint8Array ? word : Buffer.from(String(word));
    return [Buffer.from(`$${bytes.length}\r\n`), bytes, CRLF];
  });
  return Buffer.concat([Buffer.from(`*${words.length}\r\n`), ...parts]);
}

/** The reply at `start` as [value, end], or null while it is incomplete. Strings stay Buffers. */
function parse(bytes, start) {
  const lineEnd = bytes.indexOf(CRLF, start);
  if (lineEnd < 0) return null;
  const type = String.fromCharCode(bytes[start]);
  const line = bytes.subarray(start + 1, lineEnd);
  const count = Number(line.toString());
  let end = lineEnd + 2;
  if (type === '+') return [line, end];
  if (type === '-') return [new Error(`Redis: ${line}`), end];
  if (type === ':') return [count, end];
  if (count < 0) return [null, end];
  if (type === '$') return bytes.length < end + count + 2 ? null : [bytes.subarray(end, end + count), end + count + 2];
  const items = [];
  while (items.length < count) {
    const item = parse(bytes, end);
    if (!item) return null;
    items.push(item[0]);
    end = item[1];
  }
  return [items, end];
}

const asText = (value) => (Array.isArray(value) ? value.map(asText) : Buffer.isBuffer(value) ? value.toString() : value);

/** A Redis client. Commands that are not awaited one by one are pipelined. */
export class RespClient {
  /** After subscribe(): every {channel, payload} received, the payload as a Buffer. */
  messages = [];
  #socket;
  #waiting = [];
  #unread = Buffer.alloc(0);

  static async connect(port) {
    const socket = net.connect({ host: '127.0.0.1', port, noDelay: true });
    await once(socket, 'connect');
    return new RespClient(socket);
  }

  constructor(socket) {
    this.#socket = socket;
    socket.on('data', (bytes) => this.#read(bytes)).on('error', () => {});
    socket.on('close', () => {
      for (const { reject } of this.#waiting.splice(0)) reject(new Error('Redis closed the connection'));
    });
  }

  /** The reply, with strings as Buffers. */
  raw(...words) {
    if (this.#socket.destroyed) return Promise.reject(new Error('not connected to Redis'));
    this.#socket.write(encode(words));
    return new Promise((resolve, reject) => this.#waiting.push({ resolve, reject }));
  }

  /** The reply, with strings as text. */
  async command(...words) {
    return asText(await this.raw(...words));
  }

  subscribe(channel) {
    return this.raw('SUBSCRIBE', channel);
  }

  close() {
    this.#socket.destroy();
  }

  #read(bytes) {
    this.#unread = Buffer.concat([this.#unread, bytes]);
    for (let reply; (reply = parse(this.#unread, 0)); ) {
      const [value, end] = reply;
      this.#unread = this.#unread.subarray(end);
      if (Array.isArray(value) && value.length === 3 && String(value[0]) === 'message') {
        this.messages.push({ channel: String(value[1]), payload: value[2] });
      } else {
        this.#waiting.shift()?.[value instanceof Error ? 'reject' : 'resolve'](value);
      }
    }
  }
}
