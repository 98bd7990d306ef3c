import { untilListening } from './listening.js';

// One worker with one server block on loopback.
export async function startNginx(bench, { core, main = '', http = '', listen = '', locations }) {
  const address = await bench.port();
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'];
  const config = `
    ${main}
    daemon off;
    pid ${bench.path('nginx.pid')};
    error_log stderr crit;
    worker_processes 1;
    events { worker_connections 19000; }
    http {
      access_log off;
      keepalive_requests 100000000;
      ${temporary.map((name) => `${name}_temp_path ${bench.path(name)};`).join('\n')}
      ${http}
      server {
        listen 127.0.0.1:${address} backlog=4096 ${listen};
        ${locations}
      }
    }`;
  const args = ['-e', 'stderr', '-c', bench.write('nginx.conf', config)];
  const server = bench.spawn('nginx', args, { core, stopSignal: 'SIGTERM' });
  await untilListening(bench, server, address);
  return { server, address };
}
