import { expect, onTestFinished, test } from 'vitest';
import { listRoutines } from '../../src/routines/status.js';
import { until } from '../support/engine.js';
import { mockGitHub } from '../support/github.js';
import { commitFiles, git, writeFiles } from '../support/temp.js';
import { readExample, withExample } from './example.js';
import { addRemote, deliver, fire, issue, payload, person, pull, startServer } from './support.js';

test('babysit-pr keeps one draft fix up to date, by the loop of the working tree, until the end', async () => {
  const github = await mockGitHub();
  const agent = `grep -q "expected 3" $ROUNDPEN_TASK_FILE && sed -i s/-/+/ sum.js
    grep -oE "say (hello|spam)" $ROUNDPEN_TASK_FILE > asked.txt; true`;
  const { dir, env, json, outcome } = await withExample('babysit-pr', agent, { env: github.env });
  const { remote, colleague } = addRemote(dir);
  const sha = commitFiles(colleague, {
    'sum.js': 'exports.sum = (a, b) => a - b;\n',
    '.roundpen/babysit-pr.yaml': 'checks: none\n',
  });
  git(colleague, 'push', '-q', 'origin', 'HEAD:refs/heads/feature', 'HEAD:refs/pull/7/head');
  const open = pull({ sha });
  const comments = [{ id: 1, body: 'say spam', user: person('reader') }];
  const job = { id: 3, name: 'test', conclusion: 'failure', app: { slug: 'github-actions' } };
  github.routes.push(
    [/pulls\/7$/, () => [200, open]],
    [/check-runs$/, () => [200, { check_runs: [job] }]],
    [/jobs\/3\/logs$/, () => [200, 'expected 3, got -1', { 'content-type': 'text/plain' }]],
    [/status$/, () => [200, { statuses: [] }]],
    [/pulls\/7\/comments$/, () => [200, comments]],
    [/(reviews|comments)$/, () => [200, []]],
  );

  await json('run', 'babysit-pr', '--every', '1s', '--expires', '10m', '--pr', '7', '--draft-pr', '--detach');
  const first = await outcome();
  expect(first).toMatchObject({ status: 'complete', pullRequest: expect.stringContaining('/pull/1') });
  const looks = () => github.requests.filter((line) => line.endsWith('/pulls/7')).length;
  await until(() => looks() >= 3);
  comments.push({ id: 2, body: 'say hello', user: person('dev') });
  expect(await outcome(first)).toMatchObject({ status: 'complete', pullRequest: first.pullRequest });
  open.state = 'closed';
  await until(() => !listRoutines(env)[0].live);

  expect([...(await json('ls'))]).toMatchObject([{ base: sha }, { base: sha }]);
  expect(github.pulls).toMatchObject([{ draft: true, base: { ref: 'feature' } }]);
  expect(git(remote, 'show', `${github.pulls[0].head.ref}:asked.txt`)).toBe('say hello');
});

test('sweep-errors mends what a log shows, and the work waits for review', async () => {
  const agent = `grep -A4 "Untrusted input" $ROUNDPEN_TASK_FILE | grep -q '^\`\`\`' &&
    grep -q "TypeError" $ROUNDPEN_TASK_FILE && sed -i "s/a, b/a, b = 0/" sum.js`;
  const made = await withExample('sweep-errors', agent);
  await made.roundpen('trust', 'sweep-errors');
  const { url, log } = await startServer(made);
  expect(await fire(url, 'sweep-errors', 'TypeError: b is undefined')).toEqual([202, 'queued']);

  const { run, ...last } = await made.outcome();
  expect(last, log()).toMatchObject({ status: 'unverified', succeeded: true });
  expect((await made.roundpen('diff', run)).stdout).toContain('b = 0');
  expect((await made.roundpen('ls')).stdout).toContain(`roundpen review ${run}`);
});

test("issue-to-pr takes a maintainer's label through makers and checkers to a draft pull request", async () => {
  const github = await mockGitHub();
  github.routes.push([
    /collaborators\/(\w+)\/permission$/,
    ({ groups: [login] }) => [200, { permission: login === 'dev' ? 'write' : 'read' }],
  ]);
  const agent = `p=$(cat); case "$p" in
    Split*) echo '["good", "poor"]' ;;
    Make*) grep -q "Please mend it" $ROUNDPEN_TASK_FILE && touch "\${p##* }.js" ;;
    Review*) test -e good.js && echo '{"sound": true, "reason": ""}' || echo '{"sound": false, "reason": "no"}' ;;
  esac`;
  const files = { '.roundpen/issue-to-pr.ts': readExample('issue-to-pr.ts') };
  const made = await withExample('issue-to-pr', agent, { files, env: github.env });
  const { remote, colleague } = addRemote(made.dir);
  const base = commitFiles(colleague, { 'newer.txt': 'pushed since the clone\n' });
  git(colleague, 'push', '-q');
  await made.roundpen('trust', '.roundpen/issue-to-pr.yaml', '.roundpen/issue-to-pr.ts');
  const { url, log } = await startServer(made, '--draft-pr');

  const labelled = (sender) => payload('labeled', sender, { issue: issue(), label: { name: 'agent' } });
  await deliver(url, 'issues', labelled('stranger'));
  await until(() => log().includes('stranger cannot write'));
  await deliver(url, 'issues', labelled('dev'));
  expect(await made.outcome(), log()).toMatchObject({ succeeded: true, pullRequest: expect.any(String) });

  expect([...(await made.json('ls'))]).toMatchObject([{ base, trigger: { kind: 'github' } }]);
  expect(github.pulls).toMatchObject([{ draft: true, base: { ref: 'main' } }]);
  expect(git(remote, 'diff', '--name-only', 'main', github.pulls[0].head.ref)).toBe('good.js');
});

test('upgrade-dependencies delivers only while the operator allows its finding', async () => {
  const agent = `mkdir -p docs && echo '{ "dependencies": { "left-pad": "1.3.0" } }' > docs/package.json`;
  const made = await withExample('upgrade-dependencies', agent, {
    files: { 'docs/package.json': '{ "dependencies": {} }' },
  });
  const github = await mockGitHub({ remote: addRemote(made.dir).remote });
  Object.assign(made.env, github.env);
  const settings = /^# {3}push:\n#(.*)$/m.exec(readExample('upgrade-dependencies.yaml'))[1];
  writeFiles(made.env.HOME, { '.config/roundpen/config.yaml': `push:\n${settings}` });
  await made.json('run', 'upgrade-dependencies', '--every', '1h', '--draft-pr', '--detach');
  onTestFinished(() => made.roundpen('stop', '--now'));
  const first = await made.outcome();
  expect(first.pullRequest, first.reason).toContain('/pull/1');
  expect(github.pulls).toMatchObject([
    {
      title: 'Upgrade the dependencies that are out of date',
      body: expect.stringMatching(/operator allows.*left-pad/),
    },
  ]);

  writeFiles(made.env.HOME, { '.config/roundpen/config.yaml': '{}' });
  expect(await made.roundpen('pr', first.run, '--remote', 'origin')).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('--allow-finding dependency'),
  });
});
