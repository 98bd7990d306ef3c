import assert from 'node:assert/strict';
import { generateKeyPairSync } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { jwtVerify } from 'jose';
import { root, runTickfan, tempDir } from '../support/index.js';

const secret = '0123456789abcdef0123456789abcdef';
const config = `[auth]
secret = \${SECRET}
issuer = login
audience = tickfan
[stream prices]
[source ticks]
stream = prices
redis = redis://127.0.0.1:6379
channels = ticks
`;

test('every command has help with examples', async () => {
  const { code, stdout } = await runTickfan(['--help']);
  const names = [...stdout.split('Options:')[0].matchAll(/^ {2}(\w+) /gm)].map(([, name]) => name);
  const files = readdirSync(join(root, 'src/app')).flatMap((file) => /^cmd_(\w+)\.c$/.exec(file)?.[1] ?? []);
  assert.deepEqual([code, names], [0, files]);
  for (const name of names) {
    const help = await runTickfan([name, '-h']);
    assert.match(help.stdout, new RegExp(`^Usage: tickfan ${name} [^]*Examples:\n[^]*tickfan ${name}`));
  }
  assert.match((await runTickfan(['--version'])).stdout, /^tickfan \d+\.\d+\.\d+\n$/);
});

test('a wrong command line gets one line that says what to change, and status 2', async () => {
  const cases = [
    ['sevre', /did you mean "serve"/],
    ['-c x serve', /command comes first/],
    ['serve', /give -c FILE/],
    ['serve --lisen x', /did you mean "--listen"/],
    ['serve --redis', /--redis needs a value/],
    ['serve --redis redis://h', /--redis needs --channel/],
    ['serve --redis http://u:hunter2@h --channel c', /redis:\/\//],
    ['serve --kafka h:1 --topic t --listen 80', /--listen: "80" is not an address/],
    ['serve -c x --topic t', /--topic cannot be used with -c/],
    ['check -c a -c b', /given twice/],
    ['check -c missing.ini', /^missing.ini: cannot read/],
    ['token', /nothing to sign with/],
    ['token --secret=hunter2 --ttl 5', /with its unit/],
    ['token --secrt=hunter2', /did you mean "--secret"/],
    ['token --secret hunter2 --claim tickfan={', /not valid JSON/],
  ];
  for (const [line, message] of cases) {
    const { code, stdout, stderr } = await runTickfan(line.split(' '));
    assert.deepEqual([code, stdout, stderr.split('\n').length], [2, '', 2], `${line}: ${stderr}`);
    assert.match(stderr, message);
    assert.doesNotMatch(stderr, /hunter2/);
  }
});

test('check passes a good file, warns of a weak secret and names the line of a fault', async (t) => {
  const cwd = tempDir(t, { 'good.ini': config, 'bad.ini': config.replace('channels', 'chanels'), 'empty.ini': '' });
  const check = async (file, SECRET = secret) => {
    const { code, stdout, stderr } = await runTickfan(['check', '-c', file], { cwd, env: { SECRET } });
    return `${code} ${stderr}${stdout}`;
  };
  assert.equal(await check('good.ini'), '0 good.ini: ok, 1 stream, 1 source\n');
  assert.match(await check('good.ini', 'short'), /^0 good.ini:2: warning: a secret under 32 bytes/);
  assert.equal(await check('bad.ini'), '2 bad.ini:9: unknown key "chanels" in [source ticks]; did you mean "channels"?\n');
  assert.match(await check('empty.ini'), /^2 empty.ini:1: there is nothing to run/);
});

test('token signs what jose accepts, with every algorithm', async (t) => {
  const pairs = {
    RS256: generateKeyPairSync('rsa', { modulusLength: 2048 }),
    ES256: generateKeyPairSync('ec', { namedCurve: 'P-256' }),
    EdDSA: generateKeyPairSync('ed25519'),
  };
  const pems = Object.entries(pairs).map(([alg, { privateKey }]) => [alg, privateKey.export({ format: 'pem', type: 'pkcs8' })]);
  const cwd = tempDir(t, { 'tickfan.ini': config, ...Object.fromEntries(pems) });
  const line = 'token -c tickfan.ini --sub é --ttl 5m --kid k --claim org=007 --claim tickfan={"prices":{}}'.split(' ');
  for (const alg of ['HS256', ...Object.keys(pairs)]) {
    const { stdout } = await runTickfan([...line, ...(pairs[alg] ? ['--key', alg] : [])], { cwd, env: { SECRET: secret } });
    const { payload, protectedHeader } = await jwtVerify(stdout.trim(), pairs[alg]?.publicKey ?? Buffer.from(secret));
    const { iat, exp, ...claims } = payload;
    assert.deepEqual([protectedHeader, exp - iat], [{ alg, typ: 'JWT', kid: 'k' }, 300]);
    assert.deepEqual(claims, { sub: 'é', iss: 'login', aud: 'tickfan', org: '007', tickfan: { prices: {} } });
  }
});
