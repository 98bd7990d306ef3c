// Churns clients, keys and owners against the optimised daemon, and fails if its memory or its
// descriptors keep growing. Usage: node tests/soak/run.js [MINUTES]
import assert from 'node:assert/strict';
import { randomInt } from 'node:crypto';
import test from 'node:test';
import { releaseBinary, repeat, sleep, startRedis, startTickfan, waitFor } from '../support/index.js';
import { Churn, config } from './churn.js';

const minutes = Number(process.argv[2] ?? 20);
if (!(minutes >= 1 && minutes <= 24 * 60)) {
  console.error('usage: ./dev soak [MINUTES], from 1 to 1440');
  process.exit(2);
}

const SAMPLES = 60;
const CLIENTS = 300;
const MB = 1 << 20;
// The allocator's high-water mark creeps a little under any random load.
const allowedGrowth = (bytes) => Math.max(MB, 0.03 * bytes);

const median = (values) => [...values].sort((a, b) => a - b)[values.length >> 1];

async function takeSamples(daemon, churn) {
  const samples = [];
  for (let index = 1; index <= SAMPLES; index++) {
    await sleep((minutes * 60_000) / SAMPLES);
    samples.push(daemon.usage());
    const { residentBytes, descriptors } = samples.at(-1);
    console.log(
      `${index}/${SAMPLES}: ${(residentBytes / MB).toFixed(1)} MB, ${descriptors} descriptors, ` +
        `${await daemon.metric('tickfan_keys')} keys; so far ${churn.visits} clients, ${churn.messages} messages`,
    );
  }
  return samples;
}

test(`memory and descriptors stay flat for ${minutes} minutes`, async (t) => {
  const redis = await startRedis(t);
  const daemon = await startTickfan(t, config(redis), { binary: releaseBinary });
  const idle = daemon.usage();
  const churn = new Churn(daemon, redis);
  const stops = [
    repeat(t, 20, () => churn.publish()),
    repeat(t, 5000, () => daemon.signal('SIGHUP')),
    ...Array.from({ length: CLIENTS }, () => repeat(t, 0, () => churn.visit(randomInt(200, 4000)))),
  ];
  const samples = await takeSamples(daemon, churn);
  await Promise.all(stops.map((stop) => stop()));

  // The first half is for the tables, logs and tombstones to fill.
  const resident = samples.map(({ residentBytes }) => residentBytes);
  const [earlier, later] = [median(resident.slice(30, 40)), median(resident.slice(50))];
  console.log(`resident: ${(earlier / MB).toFixed(1)} MB after half the run, ${(later / MB).toFixed(1)} MB at its end`);
  assert.ok(later - earlier <= allowedGrowth(earlier), 'memory grew');
  await waitFor(() => daemon.usage().descriptors <= idle.descriptors, 'the descriptors of the start');
  assert.equal(await daemon.metric('tickfan_clients'), 0);
  assert.equal((await daemon.metric('tickfan_ingest_errors_total')) ?? 0, 0);
  assert.ok(churn.frames > churn.visits, 'clients got data');
});
