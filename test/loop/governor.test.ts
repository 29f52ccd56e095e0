import { describe, expect, test } from 'vitest';
import { failedTask, govern } from '../../src/loop/governor.js';
import { readyTasks } from '../../src/loop/tasks.js';
import { iteration, stateAfter } from '../support/state.js';

const KINDS = { A: ['accepted'], a: ['accepted', { progress: false }], R: ['rejected'], U: ['unchanged'] };
/** A letter an iteration: A made progress, a was accepted without, R was rejected, U changed nothing. */
const history = (letters, extra = {}) =>
  [...letters].map((letter, at) => iteration(at + 1, KINDS[letter][0], { ...KINDS[letter][1], ...extra }));
const statusAfter = (keys, events) => govern(stateAfter(keys, events), 0)?.status;
const task = (id, more = {}) => ({
  id,
  title: id,
  details: '',
  done: false,
  required: true,
  dependsOn: [],
  ...more,
});
const plan = (...tasks) => ({ type: 'base.measured', checks: [], tasks });

test.each([
  ['R', undefined],
  ['RU', 'stalled'],
  ['RAR', undefined],
  ['aaa', undefined],
  ['aaaa', 'stalled'],
  ['aaaR', 'stalled'],
  ['aaAaa', undefined],
  ['A'.repeat(14), undefined],
  ['A'.repeat(15), 'iteration-limit'],
])('after %s the run is %s', (letters, status) => {
  expect(statusAfter({}, history(letters))).toBe(status);
});

test('the same rejection three times is a repeated failure, and three different ones are not', () => {
  const limits = { stalls: 9 };
  expect(statusAfter({ limits }, history('RRR', { reason: 'same' }))).toBe('repeated-failure');
  expect(statusAfter({ limits }, history('RRR'))).toBeUndefined();
});

test('a resume starts the count of stalls afresh, and not the count of iterations', () => {
  const { loop } = stateAfter({ limits: { iterations: 3 } }, []);
  const resumed = [...history('RR'), { type: 'run.resumed', limits: loop.limits }];
  expect(statusAfter({}, resumed)).toBeUndefined();
  expect(statusAfter({}, [...resumed, iteration(3, 'rejected')])).toBe('iteration-limit');
});

test('iterations under way count towards the limit', () => {
  expect(govern(stateAfter({ limits: { iterations: 3 } }, history('A')), 2)?.status).toBe('iteration-limit');
});

test('dollars and tokens each end the run', () => {
  const call = {
    type: 'model',
    step: 's',
    usd: 2,
    usage: { input: 10, output: 10, cacheRead: 70, cacheWrite: 10 },
  };
  expect(statusAfter({ limits: { usd: 2 } }, [call])).toBe('budget');
  expect(statusAfter({ limits: { tokens: 100 } }, [call])).toBe('budget');
  expect(statusAfter({ limits: { usd: 2.01, tokens: 101 } }, [call])).toBeUndefined();
});

describe('with a plan', () => {
  test('stalls count against the task, which fails on the third', () => {
    const after = (letters) =>
      stateAfter({}, [plan(task('a'), task('b')), ...history(letters, { task: 'a', reason: 'same' })]);
    expect(failedTask(after('RR'))).toBeUndefined();
    expect(failedTask(after('RRR'))).toMatchObject({ id: 'a', state: 'failed' });
    expect(govern(after('RRR'), 0)).toBeUndefined();
  });

  test('blocked fails the task at once, and ends the run only when no other can be tried', () => {
    const events = [
      plan(task('a'), task('b', { dependsOn: ['a'] })),
      iteration(1, 'unchanged', { task: 'a', notes: 'blocked: no key' }),
    ];
    const failed = failedTask(stateAfter({}, events));
    expect(failed?.reason).toBe('blocked: no key');
    expect(statusAfter({}, events)).toBeUndefined();
    expect(statusAfter({}, [...events, { type: 'task.ended', ...failed }])).toBe('blocked');
  });

  test('an optional task is picked only if a required one needs it', () => {
    const { tasks } = stateAfter({}, [
      plan(task('a', { dependsOn: ['b'] }), task('b', { required: false }), task('c', { required: false })),
    ]);
    expect(readyTasks(tasks).map(({ id }) => id)).toEqual(['b']);
  });
});

test('a run that stalls on a guarded script says how to free it', () => {
  const next = (kind) => govern(stateAfter({}, history('RR', { vetoes: [{ kind, message: '' }] })), 0)?.next;
  expect(next('test-runner')).toContain('--allow-edit');
  expect(next('secret')).not.toContain('--allow-edit');
});
