// Runs the blocks of docs/your-feed.md in order. Only the ports are changed.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import test from 'node:test';
import { Child, defer, Endpoint, freePort, root, run, startRedis, tempDir, waitFor } from '../support/index.js';
import { testBinary } from '../support/paths.js';

test('the guide leads from a .proto to a live stream', async (t) => {
  const redis = await startRedis(t);
  const [port, adminPort] = [await freePort(), await freePort()];
  const page = readFileSync(join(root, 'docs/your-feed.md'), 'utf8')
    .replaceAll(':6379', `:${redis.port}`)
    .replaceAll(':8080', `:${port}`);
  const blocks = (language) => [...page.matchAll(/^```(\w+).*\n([^]*?)^```/gm)]
    .filter((match) => match[1] === language)
    .map((match) => match[2]);
  const server = `[server]\nlisten = 127.0.0.1:${port}\nadmin = 127.0.0.1:${adminPort}\ndrain = 100ms\n`;
  const options = {
    cwd: tempDir(t, { 'quotes.proto': blocks('proto')[0], 'quotes.ini': server + blocks('ini')[0] }),
    env: { PATH: dirname(testBinary) + delimiter + process.env.PATH, no_proxy: '*' },
  };
  const finish = (script) => run('sh', ['-c', script], options);
  function start(script) {
    const child = new Child('sh', ['-c', `exec ${script}`], options);
    defer(t, () => child.stop());
    return child;
  }
  const [compile, check, decode, serve, subscribe, publish, ...others] = blocks('sh');
  const [decoded, frame] = blocks('text');
  assert.deepEqual(others, []);

  assert.equal((await finish(compile)).code, 0);
  assert.equal((await finish(check)).code, 0);
  assert.equal((await finish(decode)).stdout, decoded);
  start(serve);
  await waitFor(async () => (await new Endpoint({ port: adminPort }).get('/readyz')).status === 200, 'readiness');
  const curl = start(subscribe);
  await curl.waitFor(() => curl.stdout.includes('"snapshot":true'), 'the snapshot');
  assert.equal((await finish(publish)).stdout, '1\n');
  await curl.waitFor(() => curl.stdout.includes(`"data":${frame.trim()}`), 'the frame');
});
