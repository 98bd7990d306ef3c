import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { filesUnder, root } from './paths.js';

/** The rows of the code's metric tables: {name, type, labels, help}. */
export function metricTable() {
  const text = filesUnder('include/tickfan/base/metrics').map((file) => readFileSync(join(root, file), 'utf8')).join('');
  const rows = text.matchAll(/^METRIC\(\w+,\s*"(\w+)",\s*(\w+),\s*"([\w,]*)",\s*"(.*)"\)/gm);
  return [...rows].map(([, name, type, labels, help]) => (
    { name, type: type.toLowerCase(), labels: labels.split(',').filter(Boolean), help }));
}
