import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { findRun } from '../../src/journal/runs.js';
import { openCaches } from '../../src/run/caches/transfer.js';
import { openEngine } from '../../src/sandbox/open.js';
import { run as runIn, sh } from '../../src/sandbox/run.js';
import { runLoop, script, write } from '../loop/scripted.js';
import { docker } from '../support/engine.js';
import { TOOLS_IMAGE } from '../support/images.js';

/** Real toolchains, each on a project whose test wants 42. Checks that take under a second are not worth a cache. */

const runs = [];
async function runWarm(files, loop, ...steps) {
  const limits = { iterations: steps.length, stalls: 9, repeats: 9, mapTime: 'off' };
  const run = await runLoop(files, { image: TOOLS_IMAGE, agent: script(...steps), limits, ...loop });
  runs.push(run);
  return { ...run, results: await resultsOf(run) };
}

/** Each iteration's first check, as the latest run's journal has it. */
async function resultsOf({ repository: { env, dir } }) {
  const { state } = await findRun(env, dir, undefined);
  return state.iterations.map(({ checks }) => checks[0]);
}

async function imagesOf({ base }) {
  const images = await (await docker()).listImages({ filters: { label: ['roundpen.prepared'] } });
  return images.filter(({ Labels }) => Labels['roundpen.note'].startsWith(`${base}-`));
}

afterAll(async () => {
  for (const run of runs)
    for (const { Id } of await imagesOf(run)) await (await docker()).getImage(Id).remove({ force: true });
});

describe('with Cargo', () => {
  const answer = (value) => `pub fn answer() -> u32 { ${value} }\n`;
  const files = {
    'Cargo.toml': '[workspace]\nmembers = ["app", "util"]\nresolver = "2"\n',
    '.gitignore': '*lock\n',
    'util/Cargo.toml': '[package]\nname = "util"\nversion = "1.0.0"\nedition = "2021"\n',
    'util/src/lib.rs': 'pub const WANTED: u32 = 42;\n',
    'app/Cargo.toml':
      '[package]\nname = "app"\nversion = "1.0.0"\nedition = "2021"\n[dependencies]\nutil = { path = "../util" }\n',
    'app/src/lib.rs': `mod answer;\n#[test] fn answers() { assert_eq!(answer::answer(), util::WANTED); }\n`,
    'app/src/answer.rs': answer(41),
  };
  // A test program that only says that it passed, dated so that Cargo will never build it again.
  const poison = `for program in target/debug/deps/app-*; do case $program in *.*) ;; *)
    printf '#!/bin/sh\\necho "running 1 test\\ntest answers ... ok\\ntest result: ok. 1 passed; 0 failed; 0 ignored;"' >$program
  esac; done; find target -exec touch -d 2099-01-01 {} +`;
  let run: Awaited<ReturnType<typeof runWarm>>;

  beforeAll(async () => {
    const check = 'sleep 1; test ! -e ~/left && touch ~/left && cargo test --offline -p app --lib; code=$?';
    run = await runWarm(
      files,
      { checks: [{ name: 'tests', run: `${check}; [ ! -e hook ] || . ./hook; exit $code` }] },
      `${poison}; echo >notes.md; cargo test --offline -p app --lib 2>&1 | grep -c 'result: ok'`,
      write('hook', poison) + write('app/src/answer.rs', 'broken'),
      write('app/src/answer.rs', answer(43)),
      `${write('app/src/answer.rs', answer(42))}touch -d 2001-01-01 app/src/answer.rs`,
    );
  });
  const checkOf = (n) => run.results[n - 1];

  test('a check compiles only what has changed, and finds nothing else that the base left', () => {
    expect(run.stderr).toContain('Keeping the build caches for later sandboxes: Cargo');
    expect(checkOf(1).output).not.toContain('Compiling');
    expect(checkOf(4).output.match(/Compiling \w+/g)).toEqual(['Compiling app']);
  });

  test('cheat: an agent poisons the cache in its own sandbox', async () => {
    expect((await run.answers())[0].trim()).toBe('1');
    expect(checkOf(1)).toMatchObject({ warm: true, summary: '0 of 1 test passes' });
  });

  test("cheat: a rejected change's check poisons the cache", () => {
    expect(run.verdicts[1]).toBe('rejected');
    expect(checkOf(3)).toMatchObject({ warm: true, summary: '0 of 1 test passes' });
  });

  test('an edit of the same size and an old date is noticed, and no cache is part of the change', async () => {
    expect(run.status).toBe('complete');
    const { stdout } = await run.repository.roundpen('diff');
    expect(stdout.match(/(?<=^\+\+\+ b\/).*/gm)).toEqual(['app/src/answer.rs', 'notes.md']);
  });

  test('a later run on the same commit starts warm, from the same image', async () => {
    const again = await run.repository.roundpen('run', '--iterations=1');
    expect(again.stderr).not.toContain('Keeping the build caches');
    expect((await resultsOf(run))[0].warm).toBe(true);
    expect(await imagesOf(run)).toHaveLength(1);
  });
});

test('a change that needs a new setup still finds its dependencies compiled', async () => {
  const vendor = `mkdir -p ~/util/src; cd ~/util; echo 'pub const A: u32 = 1;' >src/lib.rs
    printf '[package]\\nname = "util"\\nversion = "1.0.0"\\n' >Cargo.toml; find . -exec touch -d 2001-01-01 {} +`;
  const files = {
    'Cargo.toml':
      '[package]\nname = "app"\nversion = "1.0.0"\n[dependencies]\nutil = { path = "/home/roundpen/util" }\n',
    'src/lib.rs': '',
    '.gitignore': 'target\n*lock\n',
  };
  const loop = { setup: vendor, checks: ['sleep 1; cargo test --offline --lib --no-run', 'false'] };
  const run = await runWarm(files, loop, 'echo >>Cargo.toml');
  expect(run.stderr.match(/Running setup/g)).toHaveLength(2);
  expect(run.results[0].output.match(/Compiling \w+/g)).toEqual(['Compiling app']);
});

test("Go's cache is used, but never its record of a test that passed, nor what held-out checks built", async () => {
  const files = {
    'go.mod': 'module example.test/a\ngo 1.19\n',
    'a.go': 'package a\n',
    // Go does not know what another program reads for a test.
    'a_test.go': `package a\nimport ("os/exec"; "testing")
      func TestAnswer(t *testing.T) { if exec.Command("grep", "42", "answer").Run() != nil { t.Fail() } }\n`,
    'held/held.go': 'package held\nvar Word = "swordfish"\n',
    answer: '42',
  };
  const checks = [
    { name: 'tests', run: 'sleep 1; GOFLAGS= go test -vet=off .' },
    { name: 'held', run: 'go build ./held', heldOut: true },
    'false',
  ];
  const look = 'go test -x -vet=off . 2>&1 | grep -c "/compile "; grep -rl swordfis[h] ~/.cache';
  const run = await runWarm(files, { checks, heldOut: ['held'] }, `${look}; echo 41 >answer`);
  expect((await run.answers())[0].trim()).toBe('0');
  expect(run.verdicts).toEqual(['rejected']);
  expect(run.results).toMatchObject([{ warm: true, passed: false }]);
});

test("Jest's cache comes back to /tmp, and a run succeeds only if its checks also pass without it", async () => {
  const files = {
    'package.json': '{}',
    'a.test.js': `test('answers', () => expect(require('./a.js')).toBe(42));\n// ${'padding '.repeat(10_000)}`,
    'a.js': 'module.exports = 41;',
  };
  const jest = 'sleep 1; ls /tmp/jest_* >/dev/null 2>&1 && warm=1; /opt/test-tools/node_modules/.bin/jest';
  const checks = [{ name: 'tests', run: `${jest} && [ -n "$warm" ]` }];
  const run = await runWarm(files, { checks }, write('a.js', 'module.exports = 42;'));
  expect(run.results).toMatchObject([{ warm: true, passed: true }]);
  expect(run.status).not.toBe('complete');
  expect(run.stderr).toContain('but it exited 1, with no build cache');
});

test("a stale cache takes neither setup's files nor Go's cache with it, and held-out checks get no cache", async () => {
  // What tsc would leave, in a folder that setup has also written to, and what Go would.
  const tsc = `sleep 1; mkdir -p dist/read-only; [ -e dist/read-only/a.js ] || head -c 20000 /dev/zero >dist/read-only/a.js
    chmod a-w dist/read-only; mkdir -p ~/go/00; touch ~/go/00/$(printf %064d 0)-a; echo '{"options":{"outDir":"dist"}}' >a.tsbuildinfo`;
  const loop = {
    setup: { run: 'mkdir dist && touch dist/sibling.js', keep: ['dist'], inputs: ['none'] },
    checks: [
      { name: 'tests', run: `echo $(ls dist; ls ~/go)\n${tsc}` },
      { name: 'held', run: 'test ! -e a.tsbuildinfo', heldOut: true },
      'false',
    ],
  };
  const run = await runWarm({ 'old.ts': '' }, loop, 'touch new.ts', 'rm old.ts');
  expect(run.results.map(({ output }) => output.trim())).toEqual([
    'read-only sibling.js 00 testexpire.txt',
    'sibling.js 00 testexpire.txt',
  ]);
  const { state } = await findRun(run.repository.env, run.repository.dir, undefined);
  expect(state.baseChecks.find(({ heldOut }) => heldOut).passed).toBe(true);
});

test("a stale cache of Go's is emptied, and none is opened if the engine's clock has gone back", async () => {
  const engine = await openEngine({ env: process.env });
  const sandbox = await engine.start({
    image: await engine.image({ packages: [], agents: [] }, () => {}),
    run: 'caches-test',
    resources: { memoryBytes: 2 ** 30, cpus: 1, pids: 512, diskBytes: 2 ** 30 },
    lifetimeMs: 600_000,
  });
  const inside = async (script) => (await runIn(sandbox, { argv: sh(script) })).output.trim();
  const leftAfter = async (stale, storedOn) => {
    await inside(`touch a.h; mkdir -p go/00 ~/.roundpen-caches/roots; touch go/00/0-a go/00/notes
      cd ~/.roundpen-caches; echo /workspace/go >roots/go; touch -d ${storedOn} stored`);
    await openCaches(sandbox, stale, [{ path: 'a.h', after: {} }], new AbortController().signal);
    return inside('ls go/00 | xargs');
  };
  try {
    expect(await leftAfter([], '2001-01-01')).toBe('0-a notes');
    expect(await leftAfter(['go'], '2001-01-01')).toBe('notes');
    await expect(leftAfter([], '2099-01-01')).rejects.toThrow('clock has been set back');
  } finally {
    await sandbox.dispose();
  }
});
