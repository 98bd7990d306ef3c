import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

const stacks = new WeakMap();

async function unwind(stack) {
  const errors = [];
  while (stack.length > 0) {
    try {
      await stack.pop()();
    } catch (error) {
      errors.push(error);
    }
  }
  if (errors.length > 0) throw errors[0];
}

/** Runs `cleanup` when the test ends: last in, first out, and also after another has thrown. */
export function defer(t, cleanup) {
  if (!stacks.has(t)) {
    stacks.set(t, []);
    t.after(() => unwind(stacks.get(t)));
  }
  stacks.get(t).push(cleanup);
}

/** A folder that holds `files` ({name: content}) until the test ends. */
export function tempDir(t, files = {}) {
  const dir = mkdtempSync(join(tmpdir(), 'tickfan-'));
  defer(t, () => rmSync(dir, { recursive: true, force: true, maxRetries: 3 }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), content);
  }
  return dir;
}

/** Stops an HTTP server of Node's, without waiting for its clients. */
export function closeServer(server) {
  server.close();
  server.closeAllConnections();
}
