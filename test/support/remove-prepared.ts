// Removes the images that a test file's runs prepared. They would pile up, and each one slows every later run.
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll } from 'vitest';
import { LABELS } from '../../src/sandbox/labels.js';
import { docker } from './engine.js';
import { git, tempDirs } from './temp.js';

const started = Date.now();

function hasCommit(store, commit) {
  try {
    git(store, 'cat-file', '-e', commit);
    return true;
  } catch {
    return false;
  }
}

afterAll(async () => {
  const stores = tempDirs
    .map((home) => join(home, 'state/stores'))
    .filter((dir) => existsSync(dir))
    .flatMap((dir) => readdirSync(dir).map((name) => join(dir, name)));
  if (stores.length === 0) return;
  const engine = await docker();
  const preparedAt = ({ Labels }) => Number(Labels[LABELS.preparedAt]);
  // An image's note begins with the commit that it was made from, which tells ours from those of other tests.
  const isOurs = ({ Labels }) => stores.some((store) => hasCommit(store, Labels[LABELS.note].slice(0, 40)));
  const images = await engine.listImages({ filters: { label: [LABELS.prepared] } });
  const ours = images.filter((image) => preparedAt(image) >= started && isOurs(image));
  // The newest goes first, since it may be built on an older one. One that is still in use is left.
  for (const { Id } of ours.sort((a, b) => preparedAt(b) - preparedAt(a)))
    await engine
      .getImage(Id)
      .remove()
      .catch(() => {});
});
