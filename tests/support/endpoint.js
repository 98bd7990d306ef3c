import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import { SseReader } from './sse.js';

/** Somewhere that speaks HTTP: the daemon, its admin port, nginx or a proxy. */
export class Endpoint {
  #readers = new Set();

  /** `address` is {port} on loopback or {path} of a Unix socket; `ca` turns TLS on. */
  constructor({ port, path, ca }) {
    this.port = port;
    this.socketPath = path;
    this.ca = ca;
    this.address = path ? { path } : { host: '127.0.0.1', port };
    /** As a config file spells it. */
    this.listen = path ? `unix:${path}` : `127.0.0.1:${port}`;
    this.url = path ? 'http://localhost' : `${ca ? 'https' : 'http'}://127.0.0.1:${port}`;
  }

  /** Resolves to Node's response as soon as the headers are in. An object body is sent as JSON. */
  open(path, { body, method = body === undefined ? 'GET' : 'POST', headers, token, ...rest } = {}) {
    const isJson = typeof body === 'object' && !Buffer.isBuffer(body);
    const server = this.socketPath ? { socketPath: this.socketPath } : this.address;
    const options = { ...server, path, method, agent: false, ca: this.ca, ...rest };
    options.headers = {
      ...(isJson && { 'Content-Type': 'application/json' }),
      ...(token && { Authorization: `Bearer ${token}` }),
      ...headers,
    };
    return new Promise((resolve, reject) => {
      const request = (this.ca ? https : http).request(options, (response) => {
        clearTimeout(timer);
        resolve(response);
      });
      const timer = setTimeout(() => request.destroy(new Error(`no answer to ${path}`)), 30_000);
      request.on('error', reject).on('close', () => clearTimeout(timer));
      request.end(isJson ? JSON.stringify(body) : body);
    });
  }

  /** A whole exchange: {status, headers, bytes, text, json}. */
  async request(path, options) {
    const response = await this.open(path, options);
    const chunks = [];
    for await (const chunk of response) chunks.push(chunk);
    const { statusCode: status, headers } = response;
    const bytes = Buffer.concat(chunks);
    const text = bytes.toString();
    const isJson = /json/.test(headers['content-type']) && !headers['content-encoding'] && text;
    return { status, headers, bytes, text, json: isJson ? JSON.parse(text) : undefined };
  }

  get(path, options) {
    return this.request(path, options);
  }

  post(path, body, options) {
    return this.request(path, { body, ...options });
  }

  /** The records of a state stream, as {key: record}. */
  async snapshot(stream = 'prices', query = '', options = {}) {
    const { status, text, json } = await this.get(`/${stream}/snapshot${query}`, options);
    if (status !== 200) throw new Error(`snapshot of ${stream}: ${status} ${text}`);
    return json.data;
  }

  /** Opens an SSE stream. `resume` is an earlier reader, whose id and records this one takes on. */
  async stream(path, { resume, keep, headers, ...options } = {}) {
    const cursor = resume?.lastId && { 'Last-Event-ID': resume.lastId };
    const response = await this.open(path, { headers: { ...cursor, ...headers }, ...options });
    const reader = new SseReader(response, { resume, keep });
    this.#readers.add(reader);
    response.on('close', () => this.#readers.delete(reader));
    return reader;
  }

  /** A bare socket, for requests that no HTTP client would send. */
  connect() {
    return net.connect(this.address).on('error', () => {});
  }

  closeStreams() {
    for (const reader of this.#readers) reader.close();
  }
}
