import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { run, sh } from '../../../src/sandbox/run.js';
import { until } from '../../support/engine.js';

export function commands(bench) {
  const sleepers = async () => (await bench.sh("ps -eo args | grep '^sleep' | sort")).output;

  test('a command has its input, folder, two outputs and exit code', async () => {
    const child = bench.sandbox.spawn({ argv: sh('pwd; cat /dev/stdin >/dev/stderr; exit 7'), cwd: '/tmp' });
    child.stdin.end('é\0\n');
    const results = await Promise.all([text(child.stdout), text(child.stderr), child.exit]);
    expect(results).toEqual(['/tmp\n', 'é\0\n', { code: 7 }]);
    expect((await bench.sh('pwd')).output).toBe('/workspace\n');
  });

  test('a missing program or folder is a failed command, not a failed sandbox', async () => {
    expect(await run(bench.sandbox, { argv: ['no-such-program'] })).toMatchObject({ code: 127 });
    const lost = await bench.sh('echo ran', { cwd: '/no/such/folder' });
    expect(lost.code).toBeGreaterThan(0);
    expect(lost.output).toMatch(/^.*no\/such\/folder.*\n$/);
    expect(await bench.sh('true', { env: { BAD: '\0' } })).toMatchObject({ code: 126 });
  });

  test('commands run side by side, and large input arrives whole or may be ignored', async () => {
    const input = randomBytes(3 * 2 ** 20);
    const scripts = [...Array(6).fill('sha256sum'), 'true'];
    const results = await Promise.all(scripts.map((script) => bench.sh(script, { input })));
    const sum = `${createHash('sha256').update(input).digest('hex')}  -\n`;
    expect(results.map(({ output }) => output)).toEqual([...Array(6).fill(sum), '']);
  });

  test('a child that holds the output does not hold up the exit, and killAll ends it', async () => {
    let bytes = 0;
    const onOutput = (chunk) => {
      bytes += chunk.length;
    };
    const ran = await bench.sh('sleep 3600 & head -c 3000000 /dev/zero', { onOutput });
    expect([ran.code, bytes]).toEqual([0, 3_000_000]);
    expect(await sleepers()).toBe('sleep 3600\n');
    await bench.sandbox.killAll();
    expect(await sleepers()).toBe('');
  });

  test("an abort ends the command's whole tree, daemons included, and nobody else's", async () => {
    await bench.sh('sleep 1000 >/dev/null 2>&1 &');
    const abort = new AbortController();
    const tree = "trap '' TERM; sleep 1001 & setsid sleep 1002 & (env -i setsid sleep 1003 &); sleep 1004";
    const ran = bench.sh(tree, { signal: abort.signal });
    await until(async () => (await sleepers()).match(/sleep/g)?.length === 5);
    abort.abort();
    expect(await ran).toMatchObject({ code: null, stoppedBy: 'abort' });
    expect(await sleepers()).toBe('sleep 1000\n');
    expect(await bench.sh('echo ran', { signal: abort.signal })).toMatchObject({
      stoppedBy: 'abort',
      output: '',
    });
    await bench.sandbox.killAll();
  });

  test('a time-out ends a command, however early it comes', async () => {
    for (const timeoutMs of [0, 200]) {
      expect(await bench.sh('sleep 1005 & sleep 1006', { timeoutMs })).toMatchObject({
        stoppedBy: 'timeout',
      });
    }
    expect(await sleepers()).toBe('');
  });

  test('output that is not read stalls the command, and piles up nowhere', async () => {
    const pieces = 'for n in $(seq 64); do head -c 1048576 /dev/zero; echo $n >/tmp/written; done';
    const child = bench.sandbox.spawn({ argv: sh(pieces) });
    child.stderr.resume();
    await once(child.stdout, 'readable');
    // Far longer than writing it all would take. A slow machine can only make this pass.
    await bench.sh('sleep 1');
    expect(Number((await bench.sandbox.readFile('/tmp/written', 10)) ?? 0)).toBeLessThan(4);
    let bytes = 0;
    for await (const chunk of child.stdout) bytes += chunk.length;
    expect([bytes, await child.exit]).toEqual([64 * 2 ** 20, { code: 0 }]);
  });

  test('a workload that kills its runner ends only its own command', async () => {
    expect(await bench.sh('sleep 1007 & kill -KILL $PPID; sleep 1008')).toMatchObject({ code: null });
    expect(await sleepers()).toBe('');
    expect(await bench.sh('pkill node; echo alive')).toMatchObject({ code: 0, output: 'alive\n' });
  });
}
