import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { mustRun } from './child.js';

/** Writes a self-signed certificate for localhost and 127.0.0.1 into `dir`. */
export async function makeCertificate(dir) {
  const [certFile, keyFile] = [join(dir, 'cert.pem'), join(dir, 'key.pem')];
  await mustRun('openssl', [
    ...'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'.split(' '),
    ...['-subj', '/CN=localhost', '-addext', 'subjectAltName=DNS:localhost,IP:127.0.0.1'],
    ...['-out', certFile, '-keyout', keyFile],
  ]);
  return { certFile, keyFile, cert: readFileSync(certFile, 'utf8'), key: readFileSync(keyFile, 'utf8') };
}
