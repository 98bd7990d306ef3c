// A real Prometheus scrapes a daemon and a relay, and evaluates all that we ship for it.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import {
  Child, defer, Endpoint, freePort, Market, marketConfig, repeat, root, startKafka, startRedis,
  startTickfan, tempDir, waitFor,
} from '../support/index.js';

async function startPrometheus(t, daemons) {
  const dir = tempDir(t, {
    'prometheus.yml': JSON.stringify({
      global: { scrape_interval: '500ms', evaluation_interval: '500ms' },
      rule_files: [join(root, 'conf/prometheus/alerts.yml')],
      scrape_configs: [{ job_name: 'tickfan', static_configs: [{ targets: daemons.map(({ admin }) => admin.listen) }] }],
    }),
  });
  const prometheus = new Endpoint({ port: await freePort() });
  const flags = [`--config.file=${dir}/prometheus.yml`, `--storage.tsdb.path=${dir}/data`, `--web.listen-address=${prometheus.listen}`];
  const child = new Child('prometheus', flags);
  defer(t, () => child.stop('SIGKILL'));
  await child.waitFor(async () => (await prometheus.get('/-/ready')).status === 200, 'Prometheus');
  return async (path) => {
    const { json, text } = await prometheus.get(`/api/v1/${path}`);
    assert.equal(json.status, 'success', text);
    return json.data;
  };
}

test('every dashboard query has data, and no alert is raised on a healthy service', async (t) => {
  const market = new Market();
  const [redis, kafka] = [await startRedis(t), await startKafka(t)];
  const topic = await kafka.topic();
  const daemon = await startTickfan(t, marketConfig(redis));
  const relayConfig = `[relay ticks]\nkafka = ${kafka.brokers}\ntopics = ${topic}\nredis = ${redis.url}\nchannel = ticks`;
  const relay = await startTickfan(t, relayConfig, { command: 'relay', wait: 'alive' });
  const api = await startPrometheus(t, [daemon, relay]);
  await daemon.stream('/prices/stream', { keep: false });
  repeat(t, 50, () => kafka.produce(topic, market.take(5)));

  const { panels } = JSON.parse(readFileSync(join(root, 'conf/grafana/tickfan.json'), 'utf8'));
  const queries = panels.flatMap(({ targets = [] }) => targets.map(({ expr }) => expr));
  assert.ok(queries.length > 20);
  for (const query of queries) {
    const filled = query.replaceAll('$instance', '.+').replaceAll('$__rate_interval', '1m');
    const results = async () => (await api(`query?query=${encodeURIComponent(filled)}`)).result;
    await waitFor(async () => (await results()).some(({ value }) => Number.isFinite(Number(value[1]))), filled, { timeout: 60_000 });
  }
  await waitFor(async () => {
    const [{ rules }] = (await api('rules')).groups;
    assert.deepEqual(rules.filter(({ health, state }) => health !== 'ok' || state !== 'inactive'), []);
    return true;
  }, 'quiet rules');
});
