import assert from 'node:assert/strict';
import { once } from 'node:events';
import http from 'node:http';
import test from 'node:test';
import { as, startBrokerage } from '../e2e/private/brokerage.js';
import { closeServer, defer } from '../support/index.js';

test("an owner's load that trickles for ever is given up and asked for again", async (t) => {
  let asked = 0;
  const api = http.createServer((_, response) => {
    if (asked++ > 0) return response.end('[{"user":"alice","symbol":"AAPL","quantity":1}]');
    const trickle = setInterval(() => response.write(' '), 200);
    return response.on('close', () => clearInterval(trickle));
  });
  await once(api.listen(0, '127.0.0.1'), 'listening');
  defer(t, () => closeServer(api));
  const { daemon } = await startBrokerage(t, { portfolio: `load = http://127.0.0.1:${api.address().port}/{owner}` });

  const reader = await daemon.stream('/portfolio/stream', await as('alice'));
  await reader.untilState({ AAPL: { quantity: 1 } }, { timeout: 60_000 });
  assert.equal(reader.frames[0].partial, true);
  assert.equal(await daemon.metric('tickfan_ingest_errors_total', { reason: 'load_failed' }), 1);
});
