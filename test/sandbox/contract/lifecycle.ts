import { expect, test } from 'vitest';
import { HOME, SCRATCH_DIR, SEALED_DIR } from '../../../src/sandbox/layout.js';
import { SandboxLost } from '../../../src/sandbox/types.js';

export function lifecycle(bench) {
  test('prepare keeps the workspace and home, and nothing of the step that filled them', async () => {
    const key = `${bench.run} and any text`;
    expect(await bench.engine.findPrepared(key)).toEqual([]);
    const prepare = (note, fill) => bench.engine.prepare({ ...bench.spec(), key, note }, fill);
    await expect(prepare('failed', () => Promise.reject(new Error('no good')))).rejects.toThrow('no good');
    const prepared = await prepare('a "note"', async (sandbox) => {
      await sandbox.seal({ 'claude-code/step.json': 'canary' });
      await sandbox.writeFiles({ [`${SCRATCH_DIR}/ca.pem`]: 'canary' });
      const script =
        'echo kept | tee file ~/file; mkdir /tmp/ro; env >/tmp/ro/env; chmod 0 /tmp/ro; sleep 99 &';
      await bench.sh(script, { sandbox, env: { STEP: 'canary' } });
    });
    expect(prepared.note).toBe('a "note"');
    expect(await bench.engine.findPrepared(key)).toEqual([prepared]);

    const [one, two] = await Promise.all([1, 2].map(() => bench.start({ image: prepared })));
    await bench.sh('echo changed | tee file ~/file /tmp/shared /dev/shm/shared', { sandbox: one });
    const look = `cat file ${HOME}/file; ls -d /tmp/ro /tmp/shared /dev/shm/shared 2>/dev/null
      env | grep canary; grep -rsl canary /tmp ${SEALED_DIR}; touch ${SCRATCH_DIR}/new`;
    expect(await bench.sh(look, { sandbox: two })).toMatchObject({ code: 0, output: 'kept\nkept\n' });

    const running = bench.sh('sleep 100', { sandbox: one });
    await Promise.all([one.dispose(), one.dispose(), expect(running).rejects.toThrow(SandboxLost)]);
    await expect(one.readFile('/workspace/file', 9)).rejects.toThrow(SandboxLost);
  });

  test('a sandbox ends by itself when its lifetime has passed', async () => {
    // On a busy machine it may have passed before the sandbox is up.
    const outlive = bench.start({ lifetimeMs: 1500 }).then((sandbox) => bench.sh('sleep 200', { sandbox }));
    const error = await outlive.catch((it) => it);
    expect(error).toBeInstanceOf(SandboxLost);
    expect(error.limit).toBeUndefined();
  });

  test("a sweep leaves a live orchestrator's sandboxes alone", async () => {
    await bench.engine.sweep();
    expect((await bench.sh('echo here')).output).toBe('here\n');
  });
}
