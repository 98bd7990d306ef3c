import { accepts } from '../../tests/support/ports.js';

// An address is a loopback port or the path of a Unix socket.
export async function freeAddress(bench, unix) {
  return unix ? bench.path('socket') : bench.port();
}

export function untilListening(bench, child, address) {
  return bench.until(`${child.name} to listen`, async () => {
    if (!child.running) throw await child.failure();
    return accepts(typeof address === 'string' ? { path: address } : { host: '127.0.0.1', port: address });
  });
}
