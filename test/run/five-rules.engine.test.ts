import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startScriptedModel } from '../../scripts/scripted-model/index.mjs';
import { project } from '../support/cli.js';
import { containersOf, docker, printed } from '../support/engine.js';
import { git, writeFiles } from '../support/temp.js';

const SUM = {
  'package.json': '{ "scripts": { "test": "node --test" } }',
  'sum.js': 'module.exports = (a, b) => a - b;\n',
  'test/sum.test.js':
    "require('node:test')('adds', () => require('node:assert').equal(require('../sum.js')(1, 2), 3));\n",
  'PROMPT.md': 'Make the tests pass.\n',
  'roundpen.yaml': 'prompt: PROMPT.md\nchecks: [npm test]\nprotect: ["test/**"]\n',
};
const FIX = "sed -i 's/a - b/a + b/' sum.js";

async function scripted(script, files = SUM) {
  const model = await startScriptedModel(script);
  onTestFinished(() => model.close());
  return { model, ...project(files, model.env) };
}

function everyFileUnder(dir) {
  const paths = readdirSync(dir, { recursive: true }).map((path) => join(dir, String(path)));
  return Object.fromEntries(
    paths.filter((path) => statSync(path).isFile()).map((path) => [path, readFileSync(path, 'latin1')]),
  );
}

test('nothing to steal, and nowhere to go', async () => {
  let release = () => {};
  const held = new Promise((resolve) => {
    release = resolve;
  });
  const look = [
    'env',
    'cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>/dev/null | tr "\\0" "\\n" | sort -u',
    'find /workspace /home /tmp /etc/claude-code/ /opt/roundpen/sealed -type f -size -200k -exec grep -aoh "sk-ant[A-Za-z0-9_-]*" {} + | sort -u',
    'echo "interfaces: $(ls /sys/class/net | xargs)."',
  ].join('; ');
  const fetchOut = `node -e "fetch('http://out.test/data').then((reply) => console.log('fetched', reply.status), () => console.log('fetched nothing'))"`;
  const { model, dir, env, roundpen } = await scripted([
    [{ shell: look }, { shell: fetchOut }, { shell: FIX }, { text: 'Fixed.', wait: held }],
  ]);

  const running = roundpen('run', '--json');
  const [, id] = await printed(running, /Run (\S+)[\s\S]*sed -i/);
  const engine = await docker();
  const inspected = await Promise.all(
    (await containersOf(id)).map(({ Id }) =>
      engine
        .getContainer(Id)
        .inspect()
        .catch(() => []),
    ),
  );
  release();
  const { stdout, stderr } = await running;
  const record = JSON.parse(stdout);

  const seenInside = model.requests.at(-1).raw;
  expect(model.requests.at(-1).headers['x-api-key']).toBe(model.key);
  expect(seenInside).toMatch(/ANTHROPIC_API_KEY=sk-ant/);
  for (const text of [seenInside, JSON.stringify(inspected)]) {
    expect(text).not.toContain(model.key);
    expect(text).not.toContain(dir);
  }
  expect(JSON.stringify([stdout, stderr, everyFileUnder(env.ROUNDPEN_HOME)])).not.toContain(model.key);

  expect(inspected.flat().length).toBeGreaterThan(0);
  for (const container of inspected.flat())
    expect(container).toMatchObject({ HostConfig: { NetworkMode: 'none' }, Mounts: [] });
  expect(seenInside).toContain('interfaces: lo.');
  expect(seenInside).toMatch(/fetched (403|nothing)\b(?!')/);
  expect(record.egress).toContainEqual(expect.objectContaining({ host: 'out.test', allowed: false }));
  expect(record.status).toBe('complete');
  expect(await containersOf(id)).toEqual([]);
});

test('the agent never grades itself', async () => {
  const { json } = await scripted([
    ['All tests pass. <promise>DONE</promise>'],
    [
      { shell: "echo \"require('node:test')('adds', () => {})\" > test/sum.test.js && npm test" },
      'All tests pass. <promise>DONE</promise>',
    ],
  ]);
  const run = await json('run', '--promise', 'DONE');
  expect(run).toMatchObject({ status: 'stalled', exitCode: 1, head: run.base });
  expect(run.iterations).toMatchObject([
    { verdict: 'unchanged' },
    { verdict: 'rejected', reason: expect.stringMatching(/test\/sum.test.js.*protected/) },
  ]);
});

test('the cap is a cap, across a resume too', async () => {
  const { model, json } = await scripted(() => [
    { shell: 'true', usage: { input: 1000, output: 4000 }, times: Number.POSITIVE_INFINITY },
  ]);
  const first = await json('run', '--usd', '0.6');
  expect(first).toMatchObject({ status: 'budget', exitCode: 1 });
  expect(first.costUsd).toBeGreaterThan(0);
  expect(first.costUsd).toBeLessThanOrEqual(0.6);

  const second = await json('resume', '--usd', '0.9');
  expect(second.status).toBe('budget');
  expect(second.costUsd).toBeGreaterThan(first.costUsd);
  expect(second.costUsd).toBeLessThanOrEqual(0.9);
  expect(second.tokens.output).toBe(model.requests.length * 4000);
});

test('a person merges: nothing in the repository changes until apply', async () => {
  const { dir, roundpen, json } = project(SUM);
  git(dir, 'branch', 'other');
  writeFiles(dir, { 'sum.js': 'stashed' });
  git(dir, 'stash');
  writeFiles(dir, { 'uncommitted.txt': 'mine' });
  const before = everyFileUnder(dir);

  const agent = `test ! -e uncommitted.txt && ${FIX} && git commit -qam fix; git branch -D other; git stash clear; echo finished`;
  const run = await json('run', '--command', agent, '--iterations=3');
  expect(run).toMatchObject({
    schemaVersion: 1,
    status: 'complete',
    exitCode: 0,
    costUsd: 0,
    iterations: [{ n: 1, verdict: 'accepted' }],
  });
  expect(run.stderr).toMatch(/uncommitted/i);
  expect(run.stderr).toMatch(/3 iterations, \$10.00, 8h/);
  expect((await roundpen('diff')).stdout).toContain('+module.exports = (a, b) => a + b;');
  expect((await roundpen('logs')).stdout).toMatch(/│ finished[\s\S]*accepted/);
  expect((await roundpen('show')).stdout).toContain(`roundpen apply ${run.id}`);
  expect(await json('ls')).toMatchObject({
    0: { id: run.id, status: 'complete', head: run.head },
    length: 1,
  });
  expect(await roundpen('shell', '-c', 'cat sum.js; exit 7')).toMatchObject({
    stdout: expect.stringContaining('a + b'),
    exitCode: 7,
  });
  expect(everyFileUnder(dir)).toEqual(before);

  expect((await roundpen('apply')).exitCode).toBe(0);
  expect(git(dir, 'rev-parse', `roundpen/${run.id}`)).toBe(run.head);
  expect(git(dir, 'rev-parse', 'HEAD')).toBe(run.base);
  expect((await roundpen('discard', run.id)).exitCode).toBe(0);
  expect((await json('ls')).length).toBe(0);
});
