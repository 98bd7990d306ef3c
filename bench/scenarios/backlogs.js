// What a great many records at once cost: in one message, or in a replay.
import { statSync } from 'node:fs';
import { connectRedis, startRedis } from '../lib/brokers.js';
import { startDaemon, startOnRedis } from '../lib/daemon.js';
import { startProbe } from '../lib/probe.js';

const WRITE_RECORDS = `
  const record = (_, n) => ({ symbol: 'K' + n, last: n / 100, volume: n });
  fs.writeFileSync(process.argv[1], JSON.stringify(Array.from({ length: process.argv[2] }, record)));`;

const largeMessage = {
  name: 'large-message',
  title: 'One JSON message of 250,000 records',
  figures: {
    size: { label: 'Its size', unit: 'MB' },
    pass: { label: 'Longest loop pass, as the wait for `/healthz`', unit: 'ms', atMost: 20 },
    time: { label: 'Until the table has it all', unit: 's' },
  },
  async run(bench) {
    const count = bench.count(250000);
    const file = bench.path('message.json');
    // Other processes make and send it, or the probe would time this one's work and its garbage.
    await bench.spawn(process.execPath, ['-e', WRITE_RECORDS, file, count]).output();
    bench.record('size', statSync(file).size / 2 ** 20);
    await bench.repeat(async () => {
      const daemon = await startOnRedis(bench, { source: 'format = json' });
      const stopProbe = await startProbe(bench, daemon.adminPort, '/healthz', 1);
      const publish = ['-c', 'exec redis-cli -p "$0" -x PUBLISH feed < "$1"', daemon.redis.port, file];
      await bench.spawn('sh', publish, { nice: 19 }).output();
      const started = performance.now();
      await bench.until('every key', async () => (await daemon.metric('tickfan_keys')) === count);
      bench.record('time', (performance.now() - started) / 1000);
      bench.record('pass', await stopProbe());
    });
  },
};

const expiredReplay = {
  name: 'expired-replay',
  title: 'Replaying 1,000,000 keys that expired hours ago, 100 a second, under `ttl = 1m`',
  figures: {
    peak: { label: 'Peak resident memory', unit: 'MB' },
    after: { label: 'Resident memory once live, with one key', unit: 'MB' },
  },
  async run(bench) {
    const count = bench.count(1000000);
    const server = await startRedis(bench);
    const redis = await connectRedis(bench, server);
    const script = `for n = 1, ARGV[1] do
      redis.call('XADD', 'feed', string.format('%.0f-0', ARGV[2] + n * 10), 'value', '{"symbol":"K' .. n .. '","last":1}')
    end`;
    await redis.command('EVAL', script, 0, count, Date.now() - 6 * 3600 * 1000);
    await redis.command('XADD', 'feed', '*', 'value', '{"symbol":"LIVE","last":1}');
    const source = `stream = prices\nredis = ${server.url}\nredis_streams = feed\nformat = json`;
    const daemon = await startDaemon(bench, `[stream prices]\nttl = 1m\n[source feed]\n${source}`);
    await daemon.ready();
    if ((await daemon.metric('tickfan_keys')) !== 1) throw new Error('not exactly one key is left');
    bench.record('peak', daemon.server.peakKb() / 1024);
    bench.record('after', daemon.server.rssKb() / 1024);
  },
};

export default [largeMessage, expiredReplay];
