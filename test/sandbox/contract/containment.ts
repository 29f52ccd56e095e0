import { expect, test } from 'vitest';
import { AGENT_BIN, HOME, NODE, RELAY_UID, WORKLOAD_UID } from '../../../src/sandbox/layout.js';
import { underGvisor } from './runtime.js';

export function containment(bench) {
  test('the workload is a plain user, with no capability and no way to gain one', async () => {
    const { output } = await bench.sh('id -u; id -G; cat /proc/self/status');
    expect(output).toMatch(new RegExp(`^${WORKLOAD_UID}\n${WORKLOAD_UID}\n`));
    for (const set of ['Prm', 'Eff', 'Bnd']) expect(output).toMatch(new RegExp(`^Cap${set}:\\s+0+$`, 'm'));
    // gVisor answers system calls itself, and reports neither of these.
    if (underGvisor) return;
    expect(output).toMatch(/^NoNewPrivs:\s+1$/m);
    expect(output).toMatch(/^Seccomp:\s+2$/m);
  });

  test('its only network is the loopback', async () => {
    const interfaces = await bench.node(async () => Object.keys(require('node:os').networkInterfaces()));
    expect(interfaces).toEqual(['lo']);
  });

  test('it can write its workspace, home and temporary folders, and no system folder', async () => {
    const folders = ['/workspace', HOME, '/tmp', '/tmp/roundpen', '/', '/etc', '/usr/bin', '/opt/roundpen'];
    const more = ['/opt/roundpen/relay', '/opt/roundpen/sealed', '/etc/claude-code'];
    const { output } = await bench.sh(
      `for dir in ${[...folders, ...more].join(' ')}; do touch $dir/probe 2>/dev/null && rm $dir/probe && echo $dir; done`,
    );
    expect(output.trim().split('\n')).toEqual(folders.slice(0, 4));
  });

  test("its variables are the image's and the command's, and no proxy setting is among them", async () => {
    const { output } = await bench.sh('env', { env: { GIVEN: 'a b' } });
    expect(output).toMatch(new RegExp(`^PATH=${HOME}/.local/bin:.*/usr/bin.*:${AGENT_BIN}$`, 'm'));
    expect(output).toMatch(new RegExp(`^HOME=${HOME}$`, 'm'));
    expect(output).toMatch(/^GIVEN=a b$/m);
    expect(output).not.toMatch(/_proxy|DOCKER|VITEST|UV_THREADPOOL/i);
  });

  test("it can neither signal the relay nor open the runner's inspector", async () => {
    const { output } = await bench.sh(`
      for pid in $(pgrep -u ${RELAY_UID}); do kill -STOP $pid 2>/dev/null && echo stopped || echo denied; done
      kill -USR1 $PPID; ${NODE} -e ''`);
    expect(output).toMatch(/^(denied\n)*$/);
    expect(await bench.sandbox.dial(9229)).toBeUndefined();
  });

  test.skipIf(underGvisor)("it cannot open the runner's pipes", async () => {
    const write = (pid) => bench.sh(`echo junk junk >/proc/${pid}/fd/1`);
    expect(await write('$$')).toMatchObject({ code: 0, output: 'junk junk\n' });
    expect((await write('$PPID')).output).toContain('Permission denied');
  });
}
