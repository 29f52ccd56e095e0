import { once } from 'node:events';
import { rmSync, statfsSync, writeFileSync } from 'node:fs';
import { execa } from 'execa';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { seed } from '../support/fuzz.js';
import { tempDir } from '../support/temp.js';
import { advised, FINISH, subject, WORK } from './subject.js';

const PAGE = 4096;

/** A state folder on a small tmpfs, in a mount namespace that only the wrapped commands enter. */
async function smallDisk() {
  const dir = tempDir();
  const mount = 'mount -t tmpfs -o size=16m tmpfs "$0" && echo mounted && exec cat';
  const holder = execa('unshare', ['--mount', '--propagation=private', 'sh', '-c', mount, dir]);
  await Promise.race([once(holder.stdout, 'data'), holder]);
  onTestFinished(() => holder.stdin.end() && holder);
  const seen = `/proc/${holder.pid}/root${dir}`;
  return {
    env: { ROUNDPEN_HOME: `${dir}/state` },
    wrap: ['sh', '-c', `exec nsenter --target ${holder.pid} --mount --wdns="$PWD" "$@"`, 'sh'],
    leave(pages) {
      const { bavail, bsize } = statfsSync(seen);
      writeFileSync(`${seen}/filler`, Buffer.alloc(bavail * bsize - pages * PAGE));
    },
    free: () => rmSync(`${seen}/filler`),
  };
}

test('wherever the state disk fills up, the run stops, says so, and resumes with nothing lost', async () => {
  const { env, wrap, leave, free } = await smallDisk();
  // Each amount of room runs out at another write, and git words each failure in its own way.
  const rooms = [0, ...fc.sample(fc.integer({ min: 1, max: 24 }), { seed, numRuns: 11, unbiased: true })];
  let turn = () => WORK;
  const it = await subject(() => turn(), { env, wrap });
  let args = ['run'];
  const reasons = [];
  for (const room of rooms) {
    turn = () => {
      leave(room);
      turn = () => WORK;
      return WORK;
    };
    const stopped = await it.record(...args);
    reasons.push(`${room} pages: ${stopped.reason}`);
    expect(stopped, stopped.reason).toMatchObject({ status: 'error', exitCode: 3 });
    expect(stopped.next, stopped.reason).toMatch(/Free some .*space/);
    args = advised(stopped);
    // It can be looked at while the disk is still full.
    expect((await it.record('show')).head).toBe(stopped.head);
    free();
  }
  console.log(reasons.join('\n'));
  turn = () => FINISH;
  await it.expectWhole(await it.record(...args));
});
