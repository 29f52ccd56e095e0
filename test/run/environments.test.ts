import { expect, test } from 'vitest';
import { Environments } from '../../src/run/environments.js';
import { memoryStore } from '../loop/memory-store.js';

test('each run of setup says why no cached one would do', async () => {
  const memory = memoryStore();
  const list = async (commit) => Object.entries(memory.filesOf(commit)).map(([path, id]) => ({ path, id }));
  const [said, cached] = [[], []];
  const environments = new Environments({
    store: { ...memory, list, keep: async () => {}, descendsFrom: async () => false },
    engine: { findPrepared: async () => cached, prepare: async () => ({}) },
    image: { id: 'image' },
    loop: { setup: { run: 'npm ci' }, services: {}, heldOut: [] },
    base: memory.put({ 'package.json': '1' }),
    spec: () => ({}),
    progress: (text) => said.push(text),
  });
  await environments.of(memory.put({ 'package.json': '2' }));
  await environments.exactlyOf(memory.put({ 'package.json': '2', a: 'x' }));
  cached.push({ note: 'elsewhere' });
  await environments.of(memory.put({ 'package.json': '3' }));
  expect(said).toEqual([
    'Running setup (not cached yet for this image, agent, policy and dependencies): npm ci',
    'Running setup (package.json changed): npm ci',
    'Running setup (again, in case it depends on a changed file): npm ci',
    'Running setup (the cached one is from another line of commits): npm ci',
  ]);
});

test.each(['./ci/a.sh', '../ci/a.sh', '/workspace/ci/a.sh'])(
  'setup runs again when %s changes',
  async (script) => {
    const memory = memoryStore();
    const list = async (commit) => Object.entries(memory.filesOf(commit)).map(([path, id]) => ({ path, id }));
    const said = [];
    await new Environments({
      store: { ...memory, list, keep: async () => {} },
      engine: { findPrepared: async () => [], prepare: async () => ({}) },
      image: { id: 'image' },
      loop: { setup: { run: `sh ${script}` }, services: {}, heldOut: [] },
      base: memory.put({ 'ci/a.sh': '1' }),
      spec: () => ({}),
      progress: (text) => said.push(text),
    }).of(memory.put({ 'ci/a.sh': '2' }));
    expect(said.at(-1)).toContain('ci/a.sh changed');
  },
);
