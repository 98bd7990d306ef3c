// The client plays its side of each recorded transcript and must reach its final state.
import assert from 'node:assert/strict';
import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { root, waitFor, waitForEqual } from '../support/index.js';
import { openFeed } from './feeds.js';
import { startScripted } from './scripted.js';

const folder = join(root, 'docs/transcripts');

/** Each `>` line with the `<` lines that answer it. */
function readExchanges(name) {
  const [, ...blocks] = readFileSync(join(folder, `${name}.txt`), 'utf8').split(/^> /m);
  return blocks.map((block) => {
    const [sent, ...rest] = block.split('\n');
    return { sent, received: rest.filter((line) => line.startsWith('<')).map((line) => line.slice(2)) };
  });
}

/** The view of the one stream in a set of flat parameters. */
function viewOf(parameters) {
  const own = Object.entries(parameters).filter(([name]) => name.includes('.'));
  return Object.fromEntries(own.map(([name, value]) => [name.split('.')[1], value]));
}

const parametersOf = (request) => Object.fromEntries(new URLSearchParams(request.split('?')[1]));

for (const name of readdirSync(folder)
  .filter((file) => file.endsWith('.txt'))
  .map((file) => file.slice(0, -4))) {
  test(name, async (t) => {
    const exchanges = readExchanges(name);
    const first = parametersOf(exchanges[0].sent);
    const { streams: stream } = first;
    const server = await startScripted(t);
    const feed = openFeed(t, server, {
      streams: { [stream]: viewOf(first) },
      compact: Boolean(first.compact),
      transports: [name.split('-')[0]],
    });

    let call;
    for (const { sent, received } of exchanges) {
      if (sent.startsWith('{')) {
        feed.setView(stream, viewOf(JSON.parse(sent).view));
        assert.deepEqual(await waitFor(() => call.messages.shift()), JSON.parse(sent));
      } else {
        call?.response.end();
        call = await server.next();
        assert.deepEqual(call.parameters, parametersOf(sent));
      }
      // The delays that the server named are not worth waiting for here.
      const isLast = sent === exchanges.at(-1).sent;
      const lines = received.map((line) => (isLast ? line : line.replace(/(retry_ms|next_poll_ms)":\d+/g, '$1":1')));
      if (call.socket) lines.forEach((line) => call.socket.send(line));
      else call.response[call.transport === 'poll' ? 'end' : 'write'](`${lines.join('\n')}\n`);
    }

    const final = JSON.parse(readFileSync(join(folder, `${name}.json`), 'utf8'));
    const readers = {
      records: () => ({ [stream]: feed.held(stream) }),
      clusters: () => ({ [stream]: feed.clusters(stream) }),
      events: () => ({ [stream]: feed.seen.events.map(({ data }) => data) }),
      missed: () => feed.seen.gaps.reduce((sum, { missed }) => sum + missed, 0),
      staleSources: () => feed.status.sources,
    };
    await waitForEqual(() => Object.fromEntries(Object.keys(final).map((part) => [part, readers[part]()])), final);
  });
}
