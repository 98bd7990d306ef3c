import { randomInt } from 'node:crypto';
import net from 'node:net';

const given = new Set();

function canListen(port) {
  return new Promise((resolve) => {
    const server = net.createServer().on('error', () => resolve(false));
    server.listen(port, '127.0.0.1', () => server.close(() => resolve(true)));
  });
}

/**
 * A free loopback port. It lies below the kernel's ephemeral range, so no outgoing connection takes
 * it while its server restarts.
 */
export async function freePort() {
  for (;;) {
    const port = randomInt(10_100, 32_000);
    if (given.has(port)) continue;
    given.add(port);
    if (await canListen(port)) return port;
  }
}

/** Whether something accepts connections at `address`: {host, port} or {path}. */
export function accepts(address) {
  return new Promise((resolve) => {
    const socket = net.connect(address).on('error', () => resolve(false));
    socket.on('connect', () => {
      socket.destroy();
      resolve(true);
    });
  });
}
