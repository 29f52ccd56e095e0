import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { SEALED_DIR } from '../../../src/sandbox/layout.js';

export function files(bench) {
  test("written files are the workload's own, and read back up to a limit", async () => {
    const { sandbox } = bench;
    const large = randomBytes(9 * 2 ** 20);
    await sandbox.writeFiles({ '/workspace/a b/é.txt': 'hello', '/tmp/large': large, '/tmp/empty': '' });
    expect((await bench.sh('echo ! >>"a b/é.txt"')).code).toBe(0);
    expect(String(await sandbox.readFile('/workspace/a b/é.txt', 100))).toBe('hello!\n');
    expect(String(await sandbox.readFile('/workspace/a b/é.txt', 2))).toBe('he');
    expect(await sandbox.readFile('/tmp/empty', 100)).toHaveLength(0);
    expect(large.equals(await sandbox.readFile('/tmp/large', large.length))).toBe(true);
    await expect(sandbox.writeFiles({ '/etc/mine': '' })).rejects.toThrow(/could not write.*\/etc\/mine/);
  });

  test('what is not a regular file is not read, and hangs nothing', async () => {
    await bench.sh('cd /tmp; mkfifo fifo; ln -s /dev/zero endless');
    for (const path of ['/tmp/fifo', '/tmp/endless', '/tmp', '/tmp/missing']) {
      expect(await bench.sandbox.readFile(path, 100), path).toBeUndefined();
    }
    await expect(bench.sandbox.writeFiles({ '/tmp/fifo': 'x' })).rejects.toThrow(/could not write/);
  });

  test('the workload can read a sealed file, and only the host can change it', async () => {
    await bench.sandbox.seal({ 'claude-code/rules.json': 'the first' });
    await bench.sandbox.seal({ 'claude-code/rules.json': 'second' });
    const { output } = await bench.sh(
      `cd ${SEALED_DIR}; f=claude-code/rules.json
      { echo x >$f; rm -f $f; mv claude-code gone; chmod 777 $f; } 2>/dev/null; cat /etc/$f`,
    );
    expect(output).toBe('second');
    await expect(bench.sandbox.seal({ '../relay/main.js': '' })).rejects.toThrow(/outside/);
  });
}
