// Every config that the project shows to a user must pass `tickfan check`.
import assert from 'node:assert/strict';
import { cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { generateKeyPairSync } from 'node:crypto';
import { join } from 'node:path';
import test from 'node:test';
import YAML from 'yaml';
import { filesUnder, root, runTickfan, tempDir } from '../support/index.js';

const read = (file) => readFileSync(join(root, file), 'utf8');

/** A value for each variable that the text needs and gives no default. */
function environmentFor(text) {
  const names = [...text.matchAll(/\$\{(\w+)\}/g)].map(([, name]) => name);
  return Object.fromEntries(names.map((name) => [name, 'a-made-up-value-of-more-than-32-bytes']));
}

async function assertPasses(path) {
  const env = environmentFor(readFileSync(path, 'utf8'));
  const { code, stdout, stderr } = await runTickfan(['check', '-c', path], { env });
  assert.equal(code, 0, stdout + stderr);
}

/** Checks a text as if it lay among the examples, whose schemas it may name. */
async function assertTextPasses(dir, text) {
  writeFileSync(join(dir, 'sample.ini'), text);
  await assertPasses(join(dir, 'sample.ini'));
}

test('the configs in conf/', async (t) => {
  const files = filesUnder('conf').filter((file) => file.endsWith('.ini'));
  assert.ok(files.includes('conf/tickfan.ini'));
  for (const file of files) await t.test(file, () => assertPasses(join(root, file)));
});

test('the packaged config, with every commented-out line turned on', (t) => {
  return assertTextPasses(tempDir(t), read('conf/tickfan.ini').replace(/^#(?=\S)/gm, ''));
});

test('the config in the Kubernetes manifests', (t) => {
  const [configMap] = YAML.parseAllDocuments(read('conf/kubernetes/tickfan.yaml'));
  return assertTextPasses(tempDir(t), configMap.toJS().data['tickfan.ini']);
});

test('the ini blocks of the docs', async (t) => {
  const { publicKey } = generateKeyPairSync('ed25519');
  const dir = tempDir(t, { 'public.pem': publicKey.export({ type: 'spki', format: 'pem' }) });
  cpSync(join(root, 'conf/examples'), dir, { recursive: true });
  const pages = ['README.md', ...filesUnder('docs')].filter((file) => file.endsWith('.md') && existsSync(join(root, file)));
  const blocks = pages.flatMap((page) => [...read(page).matchAll(/^ *```ini\n(.*?)^ *```/gms)].map((block) => ({ page, block })));
  assert.ok(blocks.length > 0);
  for (const { page, block } of blocks) {
    const line = block.input.slice(0, block.index).split('\n').length;
    await t.test(`${page}:${line}`, () => assertTextPasses(dir, block[1]));
  }
});
