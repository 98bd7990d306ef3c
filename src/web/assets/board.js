// The board: one connection feeds a watchlist, the demo's portfolio and every log.
import { EventLog, Portfolio, card } from './cards.js';
import { el, find, showTabs } from './dom.js';
import { Search } from './search.js';
import { Site } from './site.js';
import { Watchlist } from './watchlist.js';

const STREAMS_PER_CONNECTION = 16;

const site = await Site.open('board');
/** @type {import('../tickfan.js').Streams} */
const streams = {};
const portfolio = site.demo ? addPortfolio() : undefined;
const watchlist = addWatchlist();
const logs = addLogs();
addLockedNotice();

/** @type {import('../tickfan.js').Feed} */
let feed;
if (site.streams.length) {
  feed = site.connect({
    streams,
    interval: '200ms', // faster digits cannot be read
    onChange() {
      watchlist?.show();
      portfolio?.show(feed);
    },
    onEvent: (event) => logs.get(event.stream)?.add(event),
    onGap: (gap) => logs.get(gap.stream)?.addGap(gap),
  });
} else {
  site.stayIdle();
}

function addPortfolio() {
  const made = new Portfolio();
  for (const name of Portfolio.STREAMS) streams[name] = {};
  find('#side').append(made.element);
  return made;
}

function addWatchlist() {
  const names = site.streams
    .filter(({ name, kind }) => kind === 'state' && !Object.hasOwn(streams, name))
    .map(({ name }) => name);
  const asked = new URLSearchParams(location.search).get('stream');
  const stream = names.find((name) => name === asked) ?? names[0];
  if (!stream) return undefined;
  const made = new Watchlist(stream, () => feed);
  streams[stream] = made.view;
  showTabs(find('#tabs'), names, stream);
  new Search(
    () => loadKeys(stream),
    (key) => made.add(key),
  );
  find('#market').hidden = false;
  return made;
}

/** @param {string} stream */
async function loadKeys(stream) {
  const response = await site.fetch(`${stream}/snapshot?compact=1`);
  return Object.keys((await response.json()).data);
}

function addLogs() {
  /** @type {Map<string, EventLog>} */
  const made = new Map();
  const room = STREAMS_PER_CONNECTION - Object.keys(streams).length;
  for (const { name, access } of site.streams.filter(({ kind }) => kind === 'log').slice(0, room)) {
    const log = new EventLog(name);
    // A consumer that never acks starts at the oldest event held, so the card is not empty.
    streams[name] = access === 'owner' ? { consumer: 'tickfan-board' } : {};
    made.set(name, log);
    find('#side').append(log.element);
  }
  return made;
}

function addLockedNotice() {
  if (!site.locked.length) return;
  const names = site.locked.map(({ name }) => name).join(', ');
  const note = el('p', { class: 'note' }, `A token is needed for ${names}. Use Token, above.`);
  find('#side').append(card('Private streams', note));
}
