// How fast order books take level updates.

const books = {
  name: 'books',
  title: 'Level updates in protobuf into 1,000 books, in memory',
  timeoutS: 240,
  figures: {
    rate: { label: 'With 1,000 levels a side, one in each message', unit: '/s', atLeast: 500000 },
    batched: { label: 'The same, ten in each message', unit: '/s', atLeast: 500000 },
    cost: { label: 'Cost with 10,000, against that', unit: '%', atMost: 150 },
  },
  run: (bench) =>
    bench.repeat(async () => {
      const count = bench.count(2000000);
      const rateOf = async (levels, each = 1) =>
        (await bench.spawnTool('books', { count, levels, per_message: each }, { core: 'server' }).answer()).rate;
      const [usual, deep] = [await rateOf(1000), await rateOf(10000)];
      bench.record('rate', usual);
      bench.record('batched', await rateOf(1000, 10));
      bench.record('cost', (100 * usual) / deep);
    }),
};

export default [books];
