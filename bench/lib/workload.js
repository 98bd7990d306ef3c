// The clients' side of workload W. bench/src/workload.c is the feed's side.
export const W = { keys: 2000, rate: 1900 };
export const INTERVAL_S = 0.1;
export const WATCHLIST_SIZE = 20;

export const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));
export const symbol = (key) => `S${key}`;

// The same numbers in [0, 1) in every run (Park and Miller's generator).
export function seededRandom() {
  let state = 20240229;
  return () => (state = (state * 48271) % 2147483647) / 2147483647;
}

function zipf(keys) {
  const random = seededRandom();
  let total = 0;
  const totals = times(keys, (key) => (total += 1 / (key + 1)));
  return () => {
    const point = random() * total;
    let low = 0;
    for (let high = keys - 1; low < high;) {
      const middle = (low + high) >> 1;
      if (totals[middle] <= point) low = middle + 1;
      else high = middle;
    }
    return low;
  };
}

// Lists of key numbers, each of which holds `always`.
export function watchlists(clients, keys = W.keys, always = []) {
  const draw = zipf(keys);
  return times(clients, () => {
    const list = new Set(always);
    while (list.size < WATCHLIST_SIZE) list.add(draw());
    return [...list];
  });
}

// For measuring gaps: with the busiest symbol in every list, no gap is the feed's own.
export const busyWatchlists = (clients) => watchlists(clients, W.keys, [0]);

// `counts` are the messages published per key in `seconds`. A server that conflates owes a frame
// for each interval in which a client's symbols changed; any other owes every message.
export function framesDue(lists, counts, seconds, conflates) {
  const intervals = seconds / INTERVAL_S;
  return lists.reduce((due, list) => {
    const messages = list.reduce((total, key) => total + (counts[key] ?? 0), 0);
    return due + (conflates ? intervals * (1 - Math.exp(-messages / intervals)) : messages);
  }, 0);
}
