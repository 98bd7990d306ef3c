// A bar for the clients that each server holds, with a whisker over the range of the repeats.
import { median } from './results.js';
import { formatNumber } from './table.js';

const [WIDTH, TOP, ROW, BARS_LEFT, BARS_WIDTH] = [760, 74, 32, 210, 470];

function bar({ name, title, figure }, index, longest) {
  const y = TOP + index * ROW;
  const x = (clients) => (BARS_LEFT + (clients / longest) * BARS_WIDTH).toFixed(1);
  const [low, value, high] = [
    Math.min(...figure.samples),
    median(figure.samples),
    Math.max(...figure.samples),
  ];
  const fill = ['held-tickfan', 'held-unix'].includes(name) ? '#0f8a5f' : '#9aa4b0';
  const open = figure.notes.length > 0 ? '+' : '';
  return [
    `<text x="${BARS_LEFT - 10}" y="${y + 16}" text-anchor="end">${title}</text>`,
    `<path d="M${BARS_LEFT} ${y}H${x(value)}v22H${BARS_LEFT}z" fill="${fill}"/>`,
    `<path d="M${x(low)} ${y + 11}H${x(high)}" stroke="#1f2933" stroke-width="2"/>`,
    `<text x="${x(high)}" dx="8" y="${y + 16}" font-weight="600">${formatNumber(value)}${open}</text>`,
  ].join('\n');
}

export function heldChart(scenarios, results) {
  const bars = scenarios
    .filter(({ name }) => name.startsWith('held-') && results[name]?.status === 'done')
    .map(({ name, title }) => ({ name, title, figure: results[name].figures.clients }))
    .sort((a, b) => median(b.figure.samples) - median(a.figure.samples));
  const longest = Math.max(...bars.flatMap(({ figure }) => figure.samples));
  const height = TOP + bars.length * ROW + 34;
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${height}" width="${WIDTH}" role="img" font-family="system-ui, sans-serif" font-size="14" fill="#1f2933">
<title>Clients that one core keeps fresh</title>
<rect width="${WIDTH}" height="${height}" rx="8" fill="#fff"/>
<text x="20" y="32" font-size="18" font-weight="600">Clients that one core keeps fresh</text>
<text x="20" y="54" fill="#52606d">20 symbols each, 1,900 updates/s; 95% of the frames due arrive, and age p99 is at most 250 ms</text>
${bars.map((each, index) => bar(each, index, longest)).join('\n')}
<text x="20" y="${height - 14}" font-size="12" fill="#52606d">Median and range of the repeats. All peers are on TCP. + marks a limit of the benchmark, not of the server.</text>
</svg>
`;
}
