// The client, as the tests of this folder use it in Node.
import WebSocket from 'ws';
import { connect } from '../../src/web/tickfan.js';
import { defer, waitFor } from '../support/index.js';

export const TRANSPORTS = ['websocket', 'sse', 'poll'];

/** A client that is closed with the test. `seen` lists what each of its callbacks was given. */
export function openFeed(t, server, options) {
  const seen = { changes: [], events: [], gaps: [], statuses: [], errors: [] };
  const feed = connect({
    url: server.url,
    WebSocket,
    onChange: (changes) => seen.changes.push(changes),
    onEvent: (event) => seen.events.push(event),
    onGap: (gap) => seen.gaps.push(gap),
    onStatus: (status) => seen.statuses.push(status),
    onError: (error) => seen.errors.push(error),
    ...options,
  });
  defer(t, () => feed.close());
  const held = (stream) => Object.fromEntries(feed.records(stream));
  const untilState = (state) => waitFor(() => feed.status.state === state, () => `${state}, not ${JSON.stringify(feed.status)}`);
  return Object.assign(feed, { seen, held, untilState });
}

/** Settings of a JSON source on a Redis channel named after its stream. */
export const jsonSource = (redis, stream, more = '') => `
  [source ${stream}]
  stream = ${stream}
  redis = ${redis.url}
  channels = ${stream}
  format = json
  ${more}
`;
