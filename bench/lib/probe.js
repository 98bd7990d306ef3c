import { Agent, get } from 'node:http';

// Asks for `path` over and over on one connection. The function returned stops that and gives the
// longest wait for an answer, in ms.
export async function startProbe(bench, port, path, pauseMs) {
  const agent = new Agent({ keepAlive: true });
  bench.defer(() => agent.destroy());
  const ask = () =>
    new Promise((resolve, reject) => {
      const started = performance.now();
      get({ host: '127.0.0.1', port, path, agent }, (response) => {
        if (response.statusCode !== 200) reject(new Error(`${path} gave ${response.statusCode}`));
        response.resume().on('end', () => resolve(performance.now() - started));
      }).on('error', reject);
    });
  for (let i = 0; i < 20; i++) await ask(); // The first requests time Node's own warming up.

  let running = true;
  const longest = (async () => {
    let ms = 0;
    for (; running; await bench.sleep(pauseMs)) ms = Math.max(ms, await ask());
    return ms;
  })();
  longest.catch(() => {}); // Whoever stops the probe gets the error.
  return () => {
    running = false;
    return longest;
  };
}
