import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { script } from '../loop/scripted.js';
import { project } from '../support/cli.js';
import { git } from '../support/temp.js';

const OWN_SERVER = `import { createServer } from 'node:http';
createServer((_, response) => response.end('mine')).listen(8123, '0.0.0.0', async () => {
  process.exit((await (await fetch('http://0.0.0.0:8123')).text()) === 'mine' ? 0 : 1);
});`;

test('checks mean in a sandbox what they mean at home', async () => {
  const loop = {
    prompt: { text: 'Do the work.' },
    env: { PATH: '$PWD/bin:$PATH', LEAK: '$ONLY_ON_THE_HOST' },
    agent: script('echo debugger >made', 'touch made first'),
    checks: [
      { name: 'lines', run: 'test -f first\ntest -f made' },
      { name: 'diff', run: "! git diff main | grep -q '^+debugger'" },
      { name: 'server', run: 'node serve.mjs' },
      { name: 'tags', run: 'git describe --tags | grep ^v1.2' },
      { name: 'env', run: `test "$LEAK \${PATH%%:*}" = '$ONLY_ON_THE_HOST /workspace/bin'` },
    ],
  };
  const { dir, json } = project(
    { 'roundpen.yaml': stringify(loop), 'serve.mjs': OWN_SERVER },
    { ONLY_ON_THE_HOST: 'secret' },
  );
  git(dir, 'tag', 'v1.2');
  const { status, iterations } = await json('run');
  const failing = iterations.map(({ checks }) => checks.filter((it) => !it.passed).map((it) => it.name));
  expect([status, ...failing]).toEqual(['complete', ['lines', 'diff'], []]);
});
