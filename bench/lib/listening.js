import { connect } from 'node:net';

// An address is a loopback port or the path of a Unix socket.
export async function freeAddress(bench, unix) {
  return unix ? bench.path('socket') : bench.port();
}

function accepts(address) {
  return new Promise((resolve) => {
    const socket = connect(address, '127.0.0.1');
    socket.on('error', () => resolve(false));
    socket.on('connect', () => {
      socket.destroy();
      resolve(true);
    });
  });
}

export function untilListening(bench, child, address) {
  return bench.until(`${child.name} to listen`, async () => {
    if (!child.running) throw await child.failure();
    return accepts(address);
  });
}
