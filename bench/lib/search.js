// Finds the most clients that a server holds, in few trials.
const PRECISION = 1.1;
const TRIALS_MAX = 7;

const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

// Idle CPU says how far to go up, and missing frames how far to go down.
function nextCount(best, failed) {
  if (best && failed) return Math.sqrt(best.clients * failed.clients);
  if (best) return best.clients * clamp(100 / best.cpuPercent, 1.09, 2);
  return failed.clients * clamp(failed.delivered, 0.5, 0.92);
}

// `attempt(clients)` gives { held, cpuPercent, delivered }. Returns the largest attempt that held
// and the smallest that did not; either may be undefined.
export async function searchHeld(attempt, { start, limit }) {
  let best;
  let failed;
  let clients = Math.min(start, limit);
  for (let trials = 0; trials < TRIALS_MAX; trials++) {
    const result = { ...(await attempt(clients)), clients };
    if (result.held) best = result;
    else failed = result;
    clients = clamp(Math.round(nextCount(best, failed)), 1, limit);
    if (clients === result.clients || failed?.clients <= best?.clients * PRECISION) break;
  }
  return { best, failed };
}
