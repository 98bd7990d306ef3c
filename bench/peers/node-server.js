// The server that a team would write for itself: the latest value of each symbol from Redis, and
// every 100 ms one event per client with those of its symbols that changed.
//
//     node node-server.js PORT REDIS_PORT
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { createInterface } from 'node:readline';

const INTERVAL_MS = 100;
const [port, redisPort] = process.argv.slice(2).map(Number);
const quotes = new Map();
const clients = new Set();
let round = 1;

function quoteOf(symbol) {
  if (!quotes.has(symbol)) quotes.set(symbol, { json: '', round: -1 });
  return quotes.get(symbol);
}

// Serialised once per update, not once per client.
function update(message) {
  for (const [symbol, record] of Object.entries(JSON.parse(message))) {
    Object.assign(quoteOf(symbol), { json: `"${symbol}":${JSON.stringify(record)}`, round });
  }
}

function changesSince(watched, since) {
  let members = '';
  for (const quote of watched) {
    if (quote.round > since) members += members ? `,${quote.json}` : quote.json;
  }
  return members;
}

function flush() {
  for (const client of clients) {
    if (client.response.writableNeedDrain) continue;
    const members = changesSince(client.watched, client.round);
    if (members) client.response.write(`data: {"data":{${members}}}\n\n`);
    client.round = round;
  }
  round++;
}

function subscribe(request, response) {
  const symbols = new URL(request.url, 'http://localhost').searchParams.get('symbols');
  const client = { response, watched: symbols.split(',').map(quoteOf), round: round - 1 };
  response.writeHead(200, { 'Content-Type': 'text/event-stream', 'Cache-Control': 'no-cache' });
  response.write(`data: {"data":{${changesSince(client.watched, 0)}}}\n\n`);
  clients.add(client);
  response.on('close', () => clients.delete(client));
}

const redis = connect(redisPort, '127.0.0.1');
redis.write('SUBSCRIBE feed\r\n');
redis.once('data', () =>
  createServer(subscribe).listen({ port, host: '127.0.0.1', backlog: 4096 }),
);
redis.on('close', () => process.exit());
// Payloads are one line of JSON, and no other line of Redis's protocol starts with a brace.
createInterface({ input: redis }).on('line', (line) => line.startsWith('{') && update(line));
setInterval(flush, INTERVAL_MS);
