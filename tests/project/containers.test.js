// What can be checked of the container files without an engine.
import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import YAML from 'yaml';
import { root, runTickfan } from '../support/index.js';

const read = (file) => readFileSync(join(root, file), 'utf8');
const compose = YAML.parse(read('conf/docker/compose.yaml'), { merge: true });
const manifests = YAML.parseAllDocuments(read('conf/kubernetes/tickfan.yaml')).map((document) => document.toJS());
const { Deployment, Service, PodDisruptionBudget, ConfigMap } = Object.fromEntries(manifests.map((item) => [item.kind, item]));
const [container] = Deployment.spec.template.spec.containers;

test('Compose mounts files that exist, and its replicas have the sockets that nginx names', () => {
  const services = Object.values(compose.services);
  const sources = services.flatMap(({ volumes = [] }) => volumes.map((volume) => volume.split(':')[0]));
  assert.deepEqual(sources.filter((source) => !(source in compose.volumes) && !existsSync(join(root, 'conf/docker', source))), []);
  const sockets = services.flatMap(({ environment }) => environment?.TICKFAN_LISTEN ?? []);
  assert.deepEqual(sockets, [...new Set(read('conf/nginx/tickfan.conf').match(/unix:\S+/g))]);
});

test('the Kubernetes objects agree on labels and ports', () => {
  const { labels } = Deployment.spec.template.metadata;
  assert.deepEqual([Service.spec.selector, PodDisruptionBudget.spec.selector.matchLabels], [labels, labels]);
  const ports = ConfigMap.data['tickfan.ini'].match(/(?<=0\.0\.0\.0:)\d+/g).map(Number);
  assert.deepEqual(container.ports.map(({ containerPort }) => containerPort), ports);
});

test('containers run only commands and flags that exist', async () => {
  const commands = [
    JSON.parse(/^CMD (.*)$/m.exec(read('conf/docker/Dockerfile'))[1]),
    container.args,
    ...Object.values(compose.services).filter(({ build }) => build).map(({ command }) => command),
  ];
  for (const [command, ...words] of commands) {
    const { code, stdout } = await runTickfan([command, '--help']);
    assert.equal(code, 0, command);
    for (const flag of words.filter((word) => word.startsWith('-'))) assert.match(stdout, new RegExp(` ${flag}\\b`));
  }
});
