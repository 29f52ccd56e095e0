import { createHash, randomUUID } from 'node:crypto';
import { Readable } from 'node:stream';
import { expect, onTestFinished, test } from 'vitest';
import { tarOf } from '../../src/sandbox/docker/image/archive.js';
import { follow } from '../../src/sandbox/docker/image/follow.js';
import { findImage } from '../../src/sandbox/docker/image/store.js';
import { project } from '../support/cli.js';
import { docker } from '../support/engine.js';

/** An empty image from long ago, so that an age can be chosen which spares those of other tests. */
async function loadAncient(engine, tag) {
  const layer = '\0'.repeat(1024);
  const config = {
    ...{ architecture: 'amd64', os: 'linux', created: '2001-01-01T00:00:00Z', config: { Labels: { tag } } },
    rootfs: { type: 'layers', diff_ids: [`sha256:${createHash('sha256').update(layer).digest('hex')}`] },
  };
  const archive = await tarOf({
    'layer.tar': layer,
    'config.json': JSON.stringify(config),
    'manifest.json': JSON.stringify([{ Config: 'config.json', RepoTags: [tag], Layers: ['layer.tar'] }]),
  });
  await follow(await engine.loadImage(Readable.from([archive])));
  onTestFinished(() =>
    engine
      .getImage(tag)
      .remove()
      .catch(() => {}),
  );
  return tag;
}

test("it removes roundpen's old images, and nobody else's", async () => {
  const engine = await docker();
  const ours = await loadAncient(engine, `roundpen-layer:${randomUUID()}`);
  const theirs = await loadAncient(engine, `not-roundpen:${randomUUID()}`);
  const { roundpen } = project({});
  const prune = async (...args) => (await roundpen('prune', '--older-than', '7000d', ...args)).stdout;

  expect(await prune('--dry-run')).toBe(`image  ${ours}\nWould remove 0 runs and 1 image older than 7000d.`);
  expect(await findImage(engine, ours)).toBeDefined();
  expect(await prune()).toContain('Removed 0 runs and 1 image');
  expect(await findImage(engine, ours)).toBeUndefined();
  expect(await findImage(engine, theirs)).toBeDefined();
});
