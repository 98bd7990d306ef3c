// Trades into candles.
const rate = {
  name: 'bars-rate',
  title: 'Protobuf trades into 1m, 5m and 1d bars of 2,000 symbols, in memory',
  timeoutS: 120,
  figures: {
    rate: { label: 'Trades, as far as the table', unit: '/s', atLeast: 500000 },
    ingest: { label: "The ingest thread's part alone", unit: '/s' },
    bars: { label: 'Bars that the table takes in a tick, of 6,000', unit: '' },
    ttl: { label: 'Trades with a `ttl`, where no total is deferred', unit: '/s' },
  },
  run: (bench) =>
    bench.repeat(async () => {
      const count = bench.count(1500000);
      const run = (args) => bench.spawnTool('bars', args, { core: 'server' }).answer();
      const answer = await run({ count });
      bench.record('rate', answer.rate);
      bench.record('ingest', answer.ingest);
      bench.record('bars', answer.bars);
      bench.record('ttl', (await run({ count, ttl_ms: 24 * 3600 * 1000 })).rate);
    }),
};

const memory = {
  name: 'bars-memory',
  title: '2,000 symbols with 500 bars each',
  repeated: true,
  timeoutS: 180,
  figures: {
    bytes: { label: 'Resident memory per bar', unit: 'bytes', atMost: 500 },
    table: { label: 'Of that, its record in the table', unit: 'bytes' },
  },
  async run(bench) {
    const tool = bench.spawnTool('bars', { bars: bench.count(500) }, { core: 'server' });
    const answer = await tool.answer();
    bench.record('bytes', answer.bytes);
    bench.record('table', answer.table);
  },
};

export default [rate, memory];
