import { expect, test } from 'vitest';
import { SandboxLost } from '../../../src/sandbox/types.js';
import { underGvisor } from './runtime.js';

const MiB = 2 ** 20;

export function limits(bench) {
  /** The limit that a command was stopped by, or that it lost its sandbox to. */
  const limitOf = (script, sandbox) =>
    bench.sh(script, { sandbox }).then(
      ({ stoppedBy }) => stoppedBy,
      (error) => (error instanceof SandboxLost ? error.limit : Promise.reject(error)),
    );

  test('a workload that takes too much memory is stopped, and told apart from one that fails', async () => {
    const sandbox = await bench.start({ resources: { memoryBytes: 256 * MiB } });
    const take = (mib) => `node -e 'Buffer.alloc(${mib * MiB}, 1); process.exit(3)'`;
    expect(await limitOf(take(16), sandbox)).toBeUndefined();
    expect(await limitOf(take(512), sandbox)).toBe('memory');
  });

  test.skipIf(underGvisor)('a workload that starts too many processes is stopped', async () => {
    const sandbox = await bench.start({ resources: { pids: 128 } });
    const start = (count) => `for n in $(seq ${count}); do sleep 100 & done`;
    expect(await limitOf(start(10), sandbox)).toBeUndefined();
    expect(await limitOf(`${start(300)}; sleep 200`, sandbox)).toBe('pids');
  });

  test('a workload that writes too much is stopped, while it runs', async () => {
    const sandbox = await bench.start({ resources: { diskBytes: 32 * MiB } });
    const write = (count) => `for n in $(seq ${count}); do head -c 8388608 /dev/zero >$n; done`;
    expect(await limitOf(write(2), sandbox)).toBeUndefined();
    expect(await limitOf(`${write(8)}; sleep 200`, sandbox)).toBe('disk');
  });
}
