import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { defer } from './scope.js';

export { sleep };

/** Thrown by a check to end the wait at once, since what it waits for can no longer happen. */
export class Hopeless extends Error {}

/**
 * Calls `check` until it returns something truthy, and returns that. A check that throws is tried
 * again. `what` names the condition in the failure; it may be a function.
 */
export async function waitFor(check, what = String(check), { timeout = 30_000 } = {}) {
  const deadline = performance.now() + timeout;
  for (let pause = 5; ; pause = Math.min(pause * 1.5, 100)) {
    let failure = '';
    try {
      const result = await check();
      if (result) return result;
    } catch (error) {
      if (error instanceof Hopeless) throw error;
      failure = `\n${error.message}`;
    }
    if (performance.now() > deadline) {
      const name = typeof what === 'function' ? what() : what;
      throw new Error(`waited ${timeout} ms for ${name}${failure}`);
    }
    await sleep(pause);
  }
}

/** Waits until `read()` deep-equals `expected`; the failure shows the difference. */
export async function waitForEqual(read, expected, options) {
  try {
    await waitFor(async () => isDeepStrictEqual(await read(), expected), 'equal values', options);
  } catch (error) {
    // Only now, since the difference of large tables takes long to work out.
    assert.deepEqual(await read(), expected);
    throw error;
  }
}

/** Calls `step` over and over, until the returned function is called or the test ends. */
export function repeat(t, pauseMs, step) {
  let running = true;
  const loop = (async () => {
    for (; running; await sleep(pauseMs)) await step();
  })();
  loop.catch(() => {}); // the failure is thrown by stop()
  const stop = () => {
    running = false;
    return loop;
  };
  defer(t, stop);
  return stop;
}
