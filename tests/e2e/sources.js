// What the tests of sources share.
import { encodeTick, waitFor, waitForEqual } from '../support/index.js';
import { SECRET } from '../support/tokens.js';

export const tick = (symbol, fields) => encodeTick({ symbol, ...fields });

/** One stream named `s`, fed by one source named `feed`. */
export const config = (source, stream = '') => `
  [auth]
  secret = ${SECRET}
  [stream s]
  ${stream}
  [source feed]
  stream = s
  ${source}`;

export const statusOf = async (daemon) => (await daemon.status()).sources.find(({ name }) => name === 'feed');

/** Resolves to the source's status once it has this state, and a detail like `detail`. */
export function untilSource(daemon, state, detail = /^/) {
  let seen;
  const check = async () => {
    seen = await statusOf(daemon);
    return seen.state === state && detail.test(seen.detail ?? '') && seen;
  };
  return waitFor(check, () => `${state} ${detail}, not ${JSON.stringify(seen)}\n${daemon.log}`, { timeout: 60_000 });
}

export const untilRecords = (daemon, expected) => waitForEqual(() => daemon.snapshot('s'), expected);

export const range = (count, from = 0) => Array.from({ length: count }, (_, index) => from + index);
