import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';

const preparedAt = ({ Labels }) => Number(Labels['roundpen.prepared-at']);

/** Removes the images that runs in these state folders have prepared since a time, and nobody else's. */
export async function removePrepared(docker, homes, since) {
  const stores = homes
    .map((home) => join(home, 'stores'))
    .filter((dir) => existsSync(dir))
    .flatMap((dir) => readdirSync(dir).map((name) => join(dir, name)));
  if (stores.length === 0) return;
  // An image's note begins with the commit that it was made from.
  const isFrom = (store, { Labels }) =>
    spawnSync('git', ['--git-dir', store, 'cat-file', '-e', Labels['roundpen.note'].slice(0, 40)]).status ===
    0;
  const images = await docker.listImages({ filters: { label: ['roundpen.prepared'] } });
  const ours = images.filter((it) => preparedAt(it) >= since && stores.some((store) => isFrom(store, it)));
  // The newest goes first, since it may be built on an older one. One that is still in use is left.
  for (const { Id } of ours.sort((a, b) => preparedAt(b) - preparedAt(a))) {
    const image = docker.getImage(Id);
    await image.remove({ force: true }).catch(() => {});
  }
}
